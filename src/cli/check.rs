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
        // The GPU that `auto` tries first is checked itself, with nothing to fall back on.
        let device = self.device.open(console)?.current_gpu().map_or(Device::Cpu, Device::Gpu);
        if matches!(device, Device::Cpu) {
            console.note("no GPU is being checked; --device gpu checks the best adapter");
        }
        let mut failures = 0;
        for settings in networks() {
            console.print(settings.describe())?;
            let comparisons = compare(&device, &settings).map_err(|error| match error {
                Error::Gpu(cause) => distrust(&device, &cause),
                other => other,
            })?;
            for comparison in comparisons {
                failures += usize::from(!comparison.passed());
                let verdict = if comparison.passed() { "ok" } else { "FAILED" };
                let Comparison { quantity, error, limit } = comparison;
                console.print(format_args!(
                    "  {quantity:22} error {error:7.1e}, limit {limit:.0e}  {verdict}"
                ))?;
            }
        }
        if failures > 0 {
            return Err(distrust(&device, &format!("{failures} of the comparisons are off")));
        }
        device.remember_check(true);
        console.print(format_args!("\n{device} agrees with the reference"))
    }
}

fn distrust(device: &Device, cause: &str) -> Error {
    device.remember_check(false);
    Error::invalid(
        format!("{device} fails the check: {cause}"),
        "do not trust its results; update its driver, or choose another --device",
    )
}
