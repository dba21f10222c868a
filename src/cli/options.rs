//! The options that several commands share.

use std::path::PathBuf;

use clap::Args;
use oddroad::{Detector, Device, Result, ScorerName};

use super::Console;

#[derive(Args)]
pub struct DeviceOption {
    /// Where to compute: auto (the best GPU, or else the CPU), gpu (the best adapter, even a
    /// software one), cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

impl DeviceOption {
    /// Opens the device, and says which it is.
    pub fn open(&self, console: &Console) -> Result<Device> {
        Device::open(&self.device).inspect(|device| console.note(format_args!("device: {device}")))
    }
}

#[derive(Args)]
pub struct ModelOptions {
    /// A file that `oddroad train` wrote
    pub model: PathBuf,
    /// Measure novelty by another scorer than the model's own
    #[arg(long, value_name = "NAME")]
    scorer: Option<ScorerName>,
}

impl ModelOptions {
    pub fn load(&self) -> Result<Detector> {
        let mut detector = Detector::load(&self.model)?;
        if let Some(scorer) = self.scorer {
            detector.set_scorer(scorer)?;
        }
        Ok(detector)
    }
}
