//! `oddroad score`

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::ProgressBar;
use oddroad::data::{NpyRows, Output, OutputKind};
use oddroad::pipeline::SignalKind;
use oddroad::report::Report;
use oddroad::text::shown;
use oddroad::{Detector, Device, Extras, Reasons, Result, Truth};

use super::maps::Maps;
use super::options::{DeviceOption, ModelOptions, VideoOption, batch_for};
use super::rows::{Row, RowOptions};
use super::{Console, outputs};

/// Say how novel each frame is, a row a frame
#[derive(Args)]
#[command(after_help = "\
Examples:
  oddroad score known.safetensors new/ --out scores.csv
  oddroad score known.safetensors drive.mp4 --every 10 --maps maps/ --report drive.html")]
pub struct Score {
    #[command(flatten)]
    model: ModelOptions,
    /// Frames: images, videos, MCAP bags, folders, .txt lists of paths, .csv files of rows, or - for a
    /// list on standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    #[command(flatten)]
    video: VideoOption,
    #[command(flatten)]
    rows: RowOptions,
    /// Also write a heat map over each frame into this folder
    #[arg(long, value_name = "DIR")]
    maps: Option<PathBuf>,
    /// Also write each heat map's values beside it, for NumPy
    #[arg(long, requires = "maps")]
    raw_maps: bool,
    /// Also write one self-contained page about the frames
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also write the network's features for NumPy, with a row for each row of scores
    #[arg(long, value_name = "FILE.npy")]
    features: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
}

impl Score {
    pub fn run(self, console: &Console) -> Result<()> {
        let detector = self.model.load()?;
        let footage = self.video.find(console, &self.data)?;
        outputs::check(
            &[
                (self.rows.file(), OutputKind::Rows),
                (self.features.as_deref(), OutputKind::Features),
                (self.report.as_deref(), OutputKind::Report),
            ],
            &[&self.data, footage.files().paths(), std::slice::from_ref(&self.model.model)],
        )?;
        let maps = self
            .maps
            .as_ref()
            .map(|it| Maps::new(&detector, it, footage.files(), self.raw_maps))
            .transpose()?;
        let device = self.device.open(console)?;
        let batch = batch_for(&detector, &footage, maps.is_some());
        let mut scoring = detector.scoring_with(&device, batch, self.extras(&detector))?;

        let mut features = self.features.as_deref().map(NpyRows::create).transpose()?;
        let mut report = self.report.as_ref().map(|_| Report::new(&detector));
        let others = features.is_some() || report.is_some() || maps.is_some();
        let (mut rows, mut reasons) = (self.rows.start(others)?, Reasons::default());
        // Rows on a terminal show the progress themselves.
        let bar = if self.rows.show_on_a_terminal() {
            ProgressBar::hidden()
        } else {
            console.bar(footage.count())
        };
        console.scan(&bar, &mut scoring, &footage, |shot, found| {
            reasons.add(&found.score);
            features.iter_mut().zip(&found.features).try_for_each(|(file, row)| file.push(row))?;
            report.iter_mut().for_each(|report| report.add(Truth::Unknown, &shot, &found));
            let mut row = Row::new(&detector, &shot, found.score, &found.nearest);
            row.objects.clone_from(&found.objects);
            if let Some(maps) = &maps {
                row.map = Some(maps.write(&shot, &found)?.display().to_string());
            }
            rows.push(&row)
        })?;
        drop(bar);
        let scored = rows.count;
        rows.commit()?;
        if scored > 0 {
            features.map_or(Ok(()), NpyRows::commit)?;
            save_report(console, &device, report.zip(self.report.as_deref()))?;
        }
        let novel: usize = reasons.0.values().sum();
        let colon = if novel > 0 { ": " } else { "" };
        console.note(format_args!("{novel} of {scored} frames are novel{colon}{reasons}"));
        Ok(())
    }

    fn extras(&self, detector: &Detector) -> Extras {
        let usual = if self.report.is_some() { Report::EXTRAS } else { Extras::default() };
        let finds_objects = detector.signals().iter().any(|it| it.kind == SignalKind::Object);
        Extras {
            features: usual.features || self.features.is_some(),
            map: self.maps.is_some() || (self.rows.are_json() && finds_objects),
            nearest: self.rows.are_json(),
            reconstruction: false,
            picture: self.maps.as_ref().map(|_| u64::MAX).or(usual.picture),
        }
    }
}

pub fn save_report(
    console: &Console,
    device: &Device,
    report: Option<(Report, &Path)>,
) -> Result<()> {
    let Some((mut report, path)) = report else { return Ok(()) };
    report.unreadable = console.unreadable_count();
    Output::save(path, report.html(device)?.as_bytes())?;
    console.note(format_args!("wrote {}", shown(path)));
    Ok(())
}
