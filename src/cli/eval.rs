//! `oddroad eval`

use std::path::PathBuf;

use clap::Args;
use oddroad::data::{Footage, Frames, Framing, Mask, Masks, OutputKind, Shot, Size};
use oddroad::report::Report;
use oddroad::stats::{PixelFigures, PixelTally};
use oddroad::text::printable;
use oddroad::{Error, Evaluation, Extras, Figures, Finding, Result, Truth};
use serde::Serialize;

use super::options::{DeviceOption, ModelOptions, VideoOption, batch_for};
use super::score::save_report;
use super::{Console, outputs};

/// Measure a model on frames that are known to be normal or novel
#[derive(Args)]
#[command(after_help = "\
Examples:
  oddroad eval known.safetensors --normal test/normal --novel test/novel --report test.html
  oddroad eval dino.safetensors --novel obstacles/images --masks obstacles/masks --json")]
pub struct Eval {
    #[command(flatten)]
    model: ModelOptions,
    /// Known frames that the model was not trained on. May be repeated
    #[arg(long, value_name = "DATA", required_unless_present = "masks")]
    normal: Vec<PathBuf>,
    /// Novel frames. Each subfolder is a kind, with figures of its own. May be repeated
    #[arg(long, value_name = "DATA", required = true)]
    novel: Vec<PathBuf>,
    /// Also measure the heat maps, against a PNG for each novel image, with its stem. Zero is normal,
    /// and 255 beside other labels is void
    #[arg(long, value_name = "DIR")]
    masks: Option<PathBuf>,
    #[command(flatten)]
    video: VideoOption,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
    /// Also write one self-contained page with the figures, the misses and the false alarms
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
}

#[derive(Serialize)]
struct Results {
    #[serde(flatten)]
    frames: Option<Evaluation>,
    #[serde(flatten)]
    pixels: Option<PixelFigures>,
}

impl Eval {
    pub fn run(self, console: &Console) -> Result<()> {
        let detector = self.model.load()?;
        let [normal, novel] = self.footage(console)?;
        let masks = self
            .masks
            .as_ref()
            .map(|it| detector.map_scale().and_then(|_| Masks::find(it, novel.files().paths())));
        let mut masks = masks.transpose()?.map(|masks| (masks, PixelTally::default()));
        let device = self.device.open(console)?;
        let mut report = self.report.as_ref().map(|_| Report::new(&detector));
        let usual = if report.is_some() { Report::EXTRAS } else { Extras::default() };
        let batch = batch_for(&detector, &normal, false).max(batch_for(&detector, &novel, false));
        let mut scoring =
            detector.scoring_with(&device, batch, Extras { map: masks.is_some(), ..usual })?;

        let bar = console.bar(normal.count().zip(novel.count()).map(|(a, b)| a + b));
        let (mut scores, mut fitted, fitted_on) = (Vec::new(), 0, detector.fitted_on());
        for (footage, is_novel) in [(&normal, false), (&novel, true)] {
            console.scan(&bar, &mut scoring, footage, |shot, found| {
                let truth = if is_novel {
                    Truth::Novel(footage.files().class(shot.file))
                } else {
                    Truth::Normal
                };
                fitted += usize::from(fitted_on(&found));
                report.iter_mut().for_each(|report| report.add(truth.clone(), &shot, &found));
                scores.push((truth, found.score));
                if let Some((masks, tally)) = masks.as_mut().filter(|_| is_novel) {
                    count_pixels(masks, tally, detector.framing(), &shot, &found)
                        .unwrap_or_else(|it| console.unreadable(&it));
                }
                Ok(())
            })?;
        }
        drop(bar);
        if fitted > 0 {
            let warning = format!("the model was fitted on {fitted} of these frames");
            console.note(format_args!("warning: {warning}, which biases the figures"));
        }

        let frames = (!self.normal.is_empty()).then(|| Evaluation::new(&scores)).transpose()?;
        if masks.as_ref().is_some_and(|(_, tally)| tally.has_void()) {
            console.note(
                "the masks have 255 beside other labels, so those pixels are left out as void",
            );
        }
        let pixels = masks.map(|(_, tally)| tally.figures()).transpose()?;
        report.iter_mut().for_each(|report| report.pixels = pixels);
        save_report(console, &device, report.zip(self.report.as_deref()))?;
        if self.json {
            return console.print_json(&Results { frames, pixels });
        }
        frames.map_or(Ok(()), |evaluation| print_table(console, &evaluation))?;
        pixels.map_or(Ok(()), |PixelFigures { pixel_auroc, pixel_ap }| {
            console.print(format_args!("pixels: AUROC {pixel_auroc:.3}, AP {pixel_ap:.3}"))
        })
    }

    fn footage(&self, console: &Console) -> Result<[Footage; 2]> {
        let (normal, novel) =
            (self.video.find(console, &self.normal)?, self.video.find(console, &self.novel)?);
        let inputs = [&self.normal, &self.novel, normal.files().paths(), novel.files().paths()];
        outputs::check(&[(self.report.as_deref(), OutputKind::Report)], &inputs)?;
        let twice = normal.files().clone().remove_repeats(novel.files());
        if twice > 0 {
            console
                .note(format_args!("warning: {twice} normal frames are given again, or as novel"));
        }
        Ok([normal, novel])
    }
}

fn count_pixels(
    masks: &Masks,
    tally: &mut PixelTally,
    framing: &Framing,
    shot: &Shot,
    found: &Finding,
) -> Result<()> {
    let unusable = |cause| Error::Unreadable { name: format!("the mask of {}", shot.place), cause };
    let path = masks.of(&shot.place.path)?.filter(|_| shot.place.frame.is_none());
    let Mask(mask) = Mask::read_marked(path.ok_or_else(|| unusable("there is none".into()))?)?;
    let (height, width) = mask.dim();
    let stretch = (width as f64 / f64::from(found.size.width))
        / (height as f64 / f64::from(found.size.height));
    if !(0.95..1.05).contains(&stretch) {
        return Err(unusable(format!("it is {width}x{height}, and its frame is {}", found.size)));
    }
    let map = framing.spread(
        found.map.as_ref().expect("it was asked for").view(),
        Size::new(width as u32, height as u32),
    );
    tally.add(map.view(), mask.view());
    Ok(())
}

pub fn print_table(
    console: &Console,
    Evaluation { pooled, kinds, why }: &Evaluation,
) -> Result<()> {
    let kinds = kinds.iter().map(|(kind, figures)| (printable(kind), figures, &why.kinds[kind]));
    let rows: Vec<(_, &Figures, _)> =
        kinds.chain([("all novel".into(), pooled, &why.novel)]).collect();
    let width = rows.iter().map(|(kind, ..)| kind.chars().count()).max().unwrap_or(0);
    console.print(format_args!(
        "{:width$}  frames  AUROC  95% interval     AP  detected  why",
        "kind"
    ))?;
    for (kind, figures, why) in rows {
        let Figures { auroc, auroc_interval: [low, high], average_precision, confusion, .. } =
            figures;
        console.print(format_args!(
            "{kind:width$}  {:6}  {auroc:.3}  {low:.2} to {high:.2}  {average_precision:.3}  {:7.1}%  {why}",
            confusion.true_positives + confusion.false_negatives,
            100.0 * figures.detection_rate,
        ))?;
    }
    console.print(format_args!(
        "\nfalse alarms: {} of {} normal frames ({:.1}%){}{}",
        pooled.confusion.false_positives,
        pooled.confusion.false_positives + pooled.confusion.true_negatives,
        100.0 * pooled.false_alarm_rate,
        if why.normal.0.is_empty() { "" } else { ": " },
        why.normal,
    ))
}
