//! `oddroad devices`

use clap::Args;
use oddroad::gpu::{self, Class};
use oddroad::{Device, Result};

use super::Console;

/// List what --device can name, the best adapter first
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad devices
  oddroad check --device 0")]
pub struct Devices {
    /// Also list each adapter's limits, optional features and cooperative matrices
    #[arg(long)]
    features: bool,
}

impl Devices {
    pub fn run(self, console: &Console) -> Result<()> {
        let adapters = gpu::adapters();
        gpu::missing_nvidia_card(&adapters).into_iter().for_each(console.warner());
        let has_hardware = adapters.iter().any(|adapter| adapter.class() == Class::Hardware);
        for (number, adapter) in adapters.iter().enumerate() {
            let chosen_by = match (number, has_hardware) {
                (0, true) => "  (auto, gpu)",
                (0, false) => "  (gpu)",
                _ => "",
            };
            console.print(format_args!("{number:<4} {adapter} {}{chosen_by}", adapter.driver()))?;
            for (name, value) in adapter.features().into_iter().filter(|_| self.features) {
                console.print(format_args!("       {name}: {value}"))?;
            }
        }
        console.print(format_args!(
            "cpu  {}{}",
            Device::Cpu,
            if has_hardware { "" } else { "  (auto)" }
        ))
    }
}
