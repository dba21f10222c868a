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
    /// The frames' size
    #[arg(long, value_name = "WxH", default_value = "32x32")]
    size: Size,
    /// Frames in a run
    #[arg(long, value_name = "N", default_value_t = 64)]
    batch: usize,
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
            let measurement = measure(&device, workload, self.size, self.batch)?;
            if self.json {
                console.print_json(&measurement)?;
                continue;
            }
            let Measurement { size, batch, median_ms, gflops, peak_bytes, .. } = measurement;
            let mebibytes = peak_bytes.div_ceil(1 << 20);
            console.print(format_args!(
                "{workload} at {size}, batch {batch}: {median_ms:.2} ms, {gflops:.1} GFLOP/s, {mebibytes} MiB"
            ))?;
        }
        Ok(())
    }
}
