//! `oddroad info`

use std::path::PathBuf;

use clap::Args;
use oddroad::{Detector, Result, Summary};

use super::Console;

/// Show how a model was trained and calibrated
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad info known.safetensors --json")]
pub struct Info {
    /// A file that `oddroad train` wrote
    model: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Info {
    pub fn run(self, console: &Console) -> Result<()> {
        let summary = Detector::load(&self.model)?.summary();
        if self.json {
            return console.print_json(&summary);
        }
        let Summary { format_version, settings, provenance, parameters, .. } = summary;
        let architecture = settings.architecture;
        let rows = [
            ("method", settings.method.to_string()),
            ("frames", settings.format.to_string()),
            ("parameters", parameters.to_string()),
            ("latent size", architecture.latent.to_string()),
            ("base width", architecture.base_width.to_string()),
            ("loss weights", settings.loss_weights.to_string()),
            ("learning rate", settings.learning_rate.to_string()),
            ("seed", settings.seed.to_string()),
            ("batch", settings.batch.to_string()),
            ("epochs", format!("{} ({} steps)", settings.epochs, provenance.steps)),
            ("fitted on", format!("{} frames", provenance.fitted_frames)),
            ("calibrated on", format!("{} frames", summary.calibration_frames)),
            ("scorer", settings.scorer.to_string()),
            ("false-alarm rate", settings.false_alarm_rate.to_string()),
            ("novel above", summary.threshold.to_string()),
            ("trained with", format!("oddroad {} on {}", provenance.version, provenance.device)),
            ("format version", format_version.to_string()),
        ];
        rows.iter().try_for_each(|(name, value)| console.print(format_args!("{name:17} {value}")))
    }
}
