//! `oddroad eval`

use std::path::PathBuf;

use clap::Args;
use oddroad::data::{Frames, ImageFiles};
use oddroad::{Evaluation, Figures, Result};

use super::Console;
use super::options::{DeviceOption, ModelOptions};
use super::score::each_score;

/// Measure a model on frames that are known to be normal or novel
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad eval known.safetensors --normal test/normal --novel test/novel --json")]
pub struct Eval {
    #[command(flatten)]
    model: ModelOptions,
    /// Known frames that the model was not trained on. May be repeated
    #[arg(long, value_name = "DATA", required = true)]
    normal: Vec<PathBuf>,
    /// Novel frames. Each subfolder is a kind, with figures of its own. May be repeated
    #[arg(long, value_name = "DATA", required = true)]
    novel: Vec<PathBuf>,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceOption,
}

impl Eval {
    pub fn run(self, console: &Console) -> Result<()> {
        let detector = self.model.load()?;
        let (normal, novel) = (ImageFiles::find(&self.normal)?, ImageFiles::find(&self.novel)?);
        let twice = normal.clone().remove_repeats(&novel);
        if twice > 0 {
            console
                .note(format_args!("warning: {twice} normal frames are given again, or as novel"));
        }
        let device = self.device.open(console)?;
        let batch = detector.batch_for(normal.count().max(novel.count()));
        let mut scoring = detector.scoring(&device, batch)?;

        let bar = console.bar(normal.count() + novel.count());
        let (mut normal_scores, mut novel_scores) = (Vec::new(), Vec::new());
        each_score(console, &bar, &mut scoring, &normal, |_, found| {
            normal_scores.push(found.score);
            Ok(())
        })?;
        each_score(console, &bar, &mut scoring, &novel, |index, found| {
            novel_scores.push((novel.class(index), found.score));
            Ok(())
        })?;
        drop(bar);

        let evaluation = Evaluation::new(&normal_scores, &novel_scores)?;
        if self.json { console.print_json(&evaluation) } else { print_table(console, &evaluation) }
    }
}

pub fn print_table(console: &Console, Evaluation { pooled, kinds }: &Evaluation) -> Result<()> {
    let kinds = kinds.iter().map(|(kind, figures)| (kind.as_str(), figures));
    let rows: Vec<(_, &Figures)> = kinds.chain([("all novel", pooled)]).collect();
    let width = rows.iter().map(|(kind, _)| kind.chars().count()).max().unwrap_or(0);
    console
        .print(format_args!("{:width$}  frames  AUROC  95% interval     AP  detected", "kind"))?;
    for (kind, figures) in rows {
        let Figures { auroc, auroc_interval: [low, high], average_precision, confusion, .. } =
            figures;
        console.print(format_args!(
            "{kind:width$}  {:6}  {auroc:.3}  {low:.2} to {high:.2}  {average_precision:.3}  {:7.1}%",
            confusion.true_positives + confusion.false_negatives,
            100.0 * figures.detection_rate,
        ))?;
    }
    console.print(format_args!(
        "\nfalse alarms: {} of {} normal frames ({:.1}%)",
        pooled.confusion.false_positives,
        pooled.confusion.false_positives + pooled.confusion.true_negatives,
        100.0 * pooled.false_alarm_rate,
    ))
}
