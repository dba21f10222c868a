//! `oddroad bench`

use clap::Args;
use oddroad::Result;
use oddroad::bench::{Measurement, Workload, measure};
use oddroad::data::Size;

use super::Console;
use super::options::DeviceOption;

/// Time training and scoring on a device
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad bench ganomaly-train --size 64x64 --batch 16 --json")]
pub struct Bench {
    /// What to time [default: everything]
    workload: Option<Workload>,
    /// The frames' size [default: 32x32 for ganomaly, 640x400 for convae]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// Frames in a run [default: 64 for ganomaly, 8 for convae]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Print a JSON line for each workload
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceOption,
}

impl Bench {
    pub fn run(self, console: &Console) -> Result<()> {
        let device = self.device.open(console)?;
        for workload in self.workload.map_or(Workload::ALL.to_vec(), |workload| vec![workload]) {
            let (size, batch) = workload.usual_shape();
            let (size, batch) = (self.size.unwrap_or(size), self.batch.unwrap_or(batch));
            let measurement = measure(&device, workload, size, batch)?;
            if self.json {
                console.print_json(&measurement)?;
                continue;
            }
            let Measurement { median_ms, gflops, peak_bytes, .. } = measurement;
            let mebibytes = peak_bytes.div_ceil(1 << 20);
            console.print(format_args!(
                "{workload} at {size}, batch {batch}: {median_ms:.2} ms, {gflops:.1} GFLOP/s, {mebibytes} MiB"
            ))?;
        }
        Ok(())
    }
}
