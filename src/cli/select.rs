//! `oddroad select`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use oddroad::data::OutputKind;
use oddroad::stats::Pool;
use oddroad::{Extras, Result};

use super::options::{DeviceOption, ModelOptions, VideoOption, batch_for};
use super::rows::{Row, RowOptions};
use super::{Console, outputs};

/// Choose the frames to label: novel, and unlike each other, the most useful first
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad select known.safetensors drives/ --every 10 --budget 200 --out to-label.csv")]
pub struct Select {
    #[command(flatten)]
    model: ModelOptions,
    /// Frames: images, videos, MCAP bags, folders, .txt lists of paths, .csv files of rows, or - for a
    /// list on standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// How many frames to choose
    #[arg(long, value_name = "N")]
    budget: NonZeroUsize,
    #[command(flatten)]
    video: VideoOption,
    #[command(flatten)]
    rows: RowOptions,
    #[command(flatten)]
    device: DeviceOption,
}

impl Select {
    pub fn run(self, console: &Console) -> Result<()> {
        let detector = self.model.load()?;
        let footage = self.video.find(console, &self.data)?;
        outputs::check(
            &[(self.rows.file(), OutputKind::Rows)],
            &[&self.data, footage.files().paths()],
        )?;
        let device = self.device.open(console)?;
        let extras = Extras { features: true, nearest: self.rows.are_json(), ..Extras::default() };
        let mut scoring =
            detector.scoring_with(&device, batch_for(&detector, &footage, false), extras)?;

        let (mut pool, mut candidates) = (Pool::default(), Vec::new());
        console.scan(&console.bar(footage.count()), &mut scoring, &footage, |shot, found| {
            pool.push(found.score.score, found.features.as_ref().expect("they were asked for"));
            candidates.push(Row::new(&detector, &shot, found.score, &found.nearest));
            Ok(())
        })?;
        let (chosen, mut rows) = (pool.choose(self.budget.get()), self.rows.start(false)?);
        chosen.iter().try_for_each(|&index| rows.push(&candidates[index]))?;
        rows.commit()?;
        let novel = chosen.iter().filter(|&&index| candidates[index].novel).count();
        console.note(format_args!(
            "chose {} of {} frames, of which {novel} are novel",
            chosen.len(),
            candidates.len()
        ));
        Ok(())
    }
}
