//! `oddroad check`

use clap::Args;
use oddroad::check::{Comparison, compare, networks};
use oddroad::{Device, Error, Result};

use super::Console;
use super::options::DeviceOption;

/// Train and score briefly on a device, and compare it with the CPU executor in f64
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad check --device gpu")]
pub struct Check {
    #[command(flatten)]
    device: DeviceOption,
}

impl Check {
    pub fn run(self, console: &Console) -> Result<()> {
        let device = self.device.open(console)?;
        if matches!(device, Device::Cpu) {
            console.note("no GPU is being checked; --device gpu checks the best adapter");
        }
        console.print(format_args!(
            "{:32} {:22} {:>8} {:>6}",
            "network", "quantity", "error", "limit"
        ))?;
        let mut failures = 0;
        for settings in networks() {
            for comparison in compare(&device, &settings)? {
                failures += usize::from(!comparison.passed());
                let verdict = if comparison.passed() { "ok" } else { "FAILED" };
                let Comparison { network, quantity, error, limit } = comparison;
                console.print(format_args!(
                    "{network:32} {quantity:22} {error:8.1e} {limit:6.0e}  {verdict}"
                ))?;
            }
        }
        if failures > 0 {
            return Err(Error::Invalid {
                problem: format!("{device} fails {failures} of the comparisons"),
                remedy: "do not trust its results; update its driver, or choose another --device"
                    .into(),
            });
        }
        console.print(format_args!("\n{device} agrees with the reference"))
    }
}
