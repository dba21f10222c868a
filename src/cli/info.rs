//! `oddroad info`

use std::path::PathBuf;

use clap::Args;
use oddroad::text::printable;
use oddroad::{Detector, Method, Result, Summary};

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
        rows(&summary).try_for_each(|(name, value)| {
            console.print(format_args!("{name:17} {}", printable(&value)))
        })
    }
}

fn rows(summary: &Summary) -> impl Iterator<Item = (&'static str, String)> {
    let Summary { settings, provenance, .. } = summary;
    let scorers: Vec<_> = summary.scorers.iter().map(ToString::to_string).collect();
    let svm = summary.support_vectors.zip(summary.fitted_gamma);
    let trained = |value: String| (!settings.method.is_pretrained()).then_some(value);
    let rows = [
        ("method", Some(settings.describe_network())),
        ("classes", Some(provenance.classes.join(", ")).filter(|classes| !classes.is_empty())),
        ("crop", summary.crop.map(|crop| crop.to_string())),
        ("ignores", summary.ignored_share.map(|share| format!("{:.1}% of a frame", 100.0 * share))),
        ("frames have", summary.depth.map(|depth| depth.to_string())),
        ("parameters", Some(summary.parameters.to_string())),
        (
            "loss weights",
            (settings.method == Method::Ganomaly).then(|| settings.loss_weights.to_string()),
        ),
        ("learning rate", trained(settings.learning_rate.to_string())),
        ("precision", trained(settings.precision.to_string())),
        ("seed", Some(settings.seed.to_string())),
        ("batch", trained(settings.batch.to_string())),
        ("epochs", trained(format!("{} ({} steps in all)", settings.epochs, provenance.steps))),
        ("fitted on", Some(format!("{} frames", provenance.fitted_frames))),
        ("features", Some(summary.features.to_string())),
        ("PCA", describe_pca(summary)),
        (
            "SVM",
            svm.map(|(count, gamma)| {
                format!("nu {}, gamma {gamma}, {count} support vectors", settings.nu)
            }),
        ),
        ("scorer", Some(format!("{} (of {})", settings.scorer, scorers.join(", ")))),
        ("calibrated on", Some(format!("{} frames", summary.calibration_frames))),
        ("false-alarm rate", Some(settings.false_alarm_rate.to_string())),
        ("novel above", Some(summary.threshold.to_string())),
        ("trained with", Some(format!("oddroad {} on {}", provenance.version, provenance.device))),
        ("format version", Some(summary.format_version.to_string())),
    ];
    rows.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

pub fn describe_pca(
    Summary { explained_variance: shares, settings, .. }: &Summary,
) -> Option<String> {
    let (kept, asked) = (shares.len(), settings.components);
    let short =
        if kept < asked { format!(" (the frames do not span {asked})") } else { String::new() };
    let percent = 100.0 * shares.iter().sum::<f32>();
    (kept > 0).then(|| format!("{kept} components{short} explain {percent:.1}% of the variance"))
}
