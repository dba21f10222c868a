//! `oddroad info`

use std::path::PathBuf;

use clap::Args;
use oddroad::text::printable;
use oddroad::{Detector, Drive, NetworkSummary, Result, Summary};
use serde_json::{Value, json};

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
            return console.print_json(&as_json(&summary));
        }
        let print = |(name, value): (String, String)| {
            console.print(format_args!("{name:17} {}", printable(&value)))
        };
        for network in &summary.networks {
            network_rows(network).try_for_each(print)?;
            if summary.networks.len() > 1 {
                console.print("")?;
            }
        }
        rows(&summary).try_for_each(print)?;
        describe_drives(&summary).iter().try_for_each(|line| console.print(line))
    }
}

/// The first network's keys stand at the top too, since most models have only one.
fn as_json(summary: &Summary) -> Value {
    let methods = Vec::from_iter(summary.networks.iter().map(|it| it.method)).join(",");
    let parts = [json!(summary.networks[0]), json!(summary), json!({"method": methods})];
    Value::Object(parts.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect())
}

fn network_rows(network: &NetworkSummary) -> impl Iterator<Item = (String, String)> {
    let NetworkSummary { schedule, history, .. } = network;
    let rows = [
        ("method", Some(network.description.clone())),
        ("classes", Some(history.classes.join(", ")).filter(|classes| !classes.is_empty())),
        ("parameters", Some(network.parameters.to_string())),
        ("learning rate", schedule.map(|it| it.learning_rate.to_string())),
        ("precision", schedule.map(|it| it.precision.to_string())),
        ("batch", schedule.map(|it| it.batch.to_string())),
        ("epochs", schedule.map(|it| format!("{} ({} steps in all)", it.epochs, history.steps))),
        ("fitted on", Some(format!("{} frames", history.fitted_frames))),
        ("features", Some(network.features.to_string())),
        ("PCA", describe_pca(network)),
        ("scorer", Some(format!("{} (of {})", network.scorer, network.scorers.join(", ")))),
    ];
    let details =
        network.details.iter().filter(|(_, value)| !value.is_null() && **value != json!([]));
    let details = details.map(|(name, value)| (name.replace('_', " "), in_words(value)));
    rows.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).chain(details)
}

fn in_words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(item_in_words)).join(", "),
        Value::Object(fields) => Vec::from_iter(
            fields.iter().map(|(name, it)| format!("{} {}", name.replace('_', " "), in_words(it))),
        )
        .join(", "),
        other => other.to_string(),
    }
}

/// An item of a list by its name, if it has one, and with the user's own text.
fn item_in_words(item: &Value) -> String {
    match (item.get("name"), item.get("text")) {
        (Some(name), Some(text)) => format!("{}={text}", in_words(name)),
        (name, _) => in_words(name.unwrap_or(item)),
    }
}

fn rows(summary: &Summary) -> impl Iterator<Item = (String, String)> {
    let Summary { provenance, calibration_frames: frames, calibration_scenes: scenes, .. } =
        summary;
    let scenes =
        if scenes < frames { format!(" of {scenes} distinct scenes") } else { String::new() };
    let rows = [
        ("crop", summary.crop.map(|crop| crop.to_string())),
        ("ignores", summary.ignored_share.map(|share| format!("{:.1}% of a frame", 100.0 * share))),
        ("frames have", summary.depth.map(|depth| depth.to_string())),
        ("seed", Some(summary.seed.to_string())),
        ("calibrated on", Some(format!("{frames} frames{scenes}"))),
        ("false-alarm rate", Some(summary.false_alarm_rate.to_string())),
        ("novel above", Some(summary.threshold.to_string())),
        ("trained with", Some(format!("oddroad {} on {}", provenance.version, provenance.device))),
        ("format version", Some(summary.format_version.to_string())),
    ];
    rows.into_iter().filter_map(|(name, value)| Some((name.into(), value?)))
}

pub fn describe_pca(network: &NetworkSummary) -> Option<String> {
    let (shares, asked) = (&network.explained_variance, network.components);
    let (kept, percent) = (shares.len(), 100.0 * shares.iter().sum::<f32>());
    let short =
        if kept < asked { format!(" (the frames do not span {asked})") } else { String::new() };
    (kept > 0).then(|| format!("{kept} components{short} explain {percent:.1}% of the variance"))
}

/// A line for each drive under a heading, and advice if new drives are likely to raise more alarms.
pub fn describe_drives(Summary { drives, false_alarm_rate, .. }: &Summary) -> Vec<String> {
    let Some(first) = drives.first() else { return Vec::new() };
    let heading = match first.is_left_out {
        true => "The share of each drive that is flagged when it is left out:",
        false => "The share flagged among the held-out frames of each drive that has ten or more:",
    };
    let line = |Drive { name, frames, flagged, .. }: &Drive| {
        format!(
            "{:6.1}% of {frames:6} frames  {}",
            100.0 * *flagged as f64 / *frames as f64,
            printable(name)
        )
    };
    let is_high = first.flagged as f64 > 3.0 * false_alarm_rate * first.frames as f64;
    let advice =
        "A drive far over the false-alarm rate is unlike the others: add more drives like it.";
    let caveat =
        "The network has seen other parts of these drives. --method resnet leaves each drive out.";
    [heading.into()]
        .into_iter()
        .chain(drives.iter().map(line))
        .chain((!first.is_left_out).then(|| caveat.into()))
        .chain(is_high.then(|| advice.into()))
        .collect()
}
