//! `oddroad bench`

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use oddroad::bench::{self, Ceilings, Measurement, Profile, Workload};
use oddroad::data::{Format, ImageFiles, Size};
use oddroad::graph::Precision;
use oddroad::{Result, Timing};
use serde::Serialize;

use super::Console;
use super::options::DeviceOption;

/// Time training and scoring on a device
#[derive(Args)]
#[command(after_help = "\
Examples:
  oddroad bench ganomaly-train --size 64x64 --batch 16 --json
  oddroad bench convae-train --profile
  oddroad bench convae-train --size 128x72 --batch 32 --data known/")]
pub struct Bench {
    /// What to time [default: everything]
    workload: Option<Workload>,
    /// The frames' size [default: ganomaly 32x32, convae 640x400, resnet 224x126, dino 448x252]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// Frames in a run [default: ganomaly 64, convae 8, resnet 8, dino 2]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Frames of one channel
    #[arg(long, alias = "gray")]
    grey: bool,
    /// What the convolutions multiply
    #[arg(long, default_value_t)]
    precision: Precision,
    /// The least time to measure each workload for
    #[arg(long, default_value = "2", value_parser = duration)]
    seconds: Duration,
    /// Also time each dispatch, beside the device's ceilings for arithmetic and copying
    #[arg(long)]
    profile: bool,
    /// Also time a real first epoch on these frames, to show what reading them costs
    #[arg(long, value_name = "DATA", requires = "workload")]
    data: Option<PathBuf>,
    /// Print a JSON line for each workload
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceOption,
}

fn duration(seconds: &str) -> Result<Duration, Box<dyn std::error::Error + Send + Sync>> {
    Ok(Duration::try_from_secs_f64(seconds.parse()?)?)
}

#[derive(Serialize)]
struct Findings {
    #[serde(flatten)]
    measurement: Measurement,
    #[serde(skip_serializing_if = "Option::is_none")]
    real_step_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Profile>,
}

impl Bench {
    pub fn run(self, console: &Console) -> Result<()> {
        let frames = self.data.as_ref().map(|data| ImageFiles::find([data])).transpose()?;
        let device = self.device.open(console)?;
        for workload in self.workload.map_or(Workload::ALL.to_vec(), |workload| vec![workload]) {
            let usual = bench::Bench::new(workload);
            let bench = bench::Bench {
                workload,
                format: Format { grey: self.grey, ..usual.format },
                batch: self.batch.unwrap_or(usual.batch),
                precision: self.precision,
            };
            let bench = self.size.map_or(bench, |size| bench.at(size));
            let real = frames.as_ref().map(|frames| bench.step_on(&device, frames)).transpose()?;
            let findings = Findings {
                measurement: bench.measure_for(&device, self.seconds)?,
                real_step_ms: real.map(|step| 1e3 * step.as_secs_f64()),
                profile: self.profile.then(|| bench.profile(&device)).transpose()?,
            };
            match self.json {
                true => console.print_json(&findings)?,
                false => findings.lines().into_iter().try_for_each(|line| console.print(line))?,
            }
        }
        Ok(())
    }
}

impl Findings {
    fn lines(&self) -> Vec<String> {
        let Measurement { workload, size, batch, median_ms, gflops, .. } = &self.measurement;
        let mebibytes = self.measurement.peak_bytes.div_ceil(1 << 20);
        let mut lines = vec![format!(
            "{workload} at {size}, batch {batch}: {median_ms:.2} ms, {gflops:.1} GFLOP/s, {mebibytes} MiB"
        )];
        lines.extend(self.real_step_ms.map(|real| {
            format!(
                "from files: {real:.2} ms a step, {:.0}% of that rate",
                100.0 * median_ms / real
            )
        }));
        lines.extend(self.profile.iter().flat_map(table));
        lines
    }
}

fn table(Profile { ceilings, encode_seconds, parts }: &Profile) -> Vec<String> {
    let total = Timing {
        name: format!("all {} parts", parts.len()),
        seconds: parts.iter().map(|part| part.seconds).sum(),
        flops: parts.iter().map(|part| part.flops).sum(),
        bytes: parts.iter().map(|part| part.bytes).sum(),
    };
    let Ceilings { gflops, gigabytes } = *ceilings;
    let row = |Timing { name, seconds, flops, bytes }: &Timing| {
        let rate = |amount: f64, ceiling: f64| match amount / seconds / 1e9 {
            rate if rate.is_normal() => format!("{rate:9.1} {:4.0}%", 100.0 * rate / ceiling),
            _ => " ".repeat(15),
        };
        let (arithmetic, traffic) = (rate(*flops, gflops), rate(*bytes as f64, gigabytes));
        format!("{:10.3} {arithmetic} {traffic}  {name}", 1e3 * seconds)
    };
    let mut lines = vec![
        format!("{:>10} {:>9} {:>15}", "ms", "GFLOP/s", "GB/s"),
        format!("{gflops:20.1} {gigabytes:15.1}        the device's ceilings"),
    ];
    lines.extend(parts.iter().chain([&total]).map(row));
    lines.extend(
        encode_seconds.map(|it| format!("{:10.3}{:34}the host, to encode them", 1e3 * it, "")),
    );
    lines
}
