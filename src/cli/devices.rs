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
pub struct Devices {}

impl Devices {
    pub fn run(self, console: &Console) -> Result<()> {
        let adapters = gpu::adapters();
        let has_hardware = adapters.iter().any(|adapter| adapter.class() == Class::Hardware);
        for (number, adapter) in adapters.iter().enumerate() {
            let chosen_by = match (number, has_hardware) {
                (0, true) => "  (auto, gpu)",
                (0, false) => "  (gpu)",
                _ => "",
            };
            console.print(format_args!("{number:<4} {adapter} {}{chosen_by}", adapter.driver()))?;
        }
        console.print(format_args!(
            "cpu  {}{}",
            Device::Cpu,
            if has_hardware { "" } else { "  (auto)" }
        ))
    }
}
