//! A whole run on synthetic road scenes, which needs no data and no driver.

mod scenes;

use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
pub use scenes::{Condition, draw_scene};

use crate::data::{Footage, Frames, Output, OutputKind, Size};
use crate::methods::Ganomaly;
use crate::models::ganomaly::Architecture;
use crate::pipeline::Schedule;
use crate::report::{Report, side_by_side};
use crate::scorers::Knn;
use crate::{Device, Evaluation, Event, NetworkSettings, Result, Settings, Training, Truth};

/// A narrow GANomaly that trains in seconds on two cores. It scores by reconstruction in the end;
/// `knn` has it keep the known frames, for the report.
pub fn settings() -> Settings {
    let architecture =
        Architecture { latent: 32, base_width: 16, max_width: 64, ..Architecture::AUTHORS };
    let network = NetworkSettings::new(Ganomaly { architecture, ..Ganomaly::default() });
    let network = network.with_size(Size::new(64, 32)).with_scorer(Knn::default());
    Settings::new(network.with_schedule(|schedule| *schedule = Schedule::new(12, 16, 1e-3)))
}

const TRAINING_FRAMES: usize = 800;
const NORMAL_FRAMES: usize = 100;
const FRAMES_OF_EACH_NOVELTY: usize = 30;
/// The frames of each condition in the picture.
const SHOWN: usize = 3;

/// What a demo found, and where it left its files.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The figures on scenes that it had not seen.
    pub evaluation: Evaluation,
    /// A folder with `train`, `normal` and `novel` scenes.
    pub scenes: PathBuf,
    /// The model file.
    pub model: PathBuf,
    /// Scenes beside their reconstructions, with a row for each [`Condition`].
    pub picture: PathBuf,
    /// The HTML report.
    pub report: PathBuf,
}

/// Draws scenes, trains on the clear ones, evaluates, and writes it all under `folder`.
pub fn run(
    device: &Device,
    folder: &Path,
    observer: impl FnMut(Event) -> Result<()>,
) -> Result<Outcome> {
    let [scenes, model, picture, report] =
        ["scenes", "model.safetensors", "reconstructions.png", "report.html"]
            .map(|name| folder.join(format!("synthetic-{name}")));
    OutputKind::Model.require_replaceable(&model)?;
    OutputKind::Png.require_replaceable(&picture)?;
    OutputKind::Report.require_replaceable(&report)?;
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut draw = |condition, count, subfolder: &str| {
        let one = |index| {
            let path = scenes.join(subfolder).join(format!("{index}.png"));
            Output::save_png(&path, &draw_scene(condition, Size::new(128, 64), &mut random))
                .map(|()| path)
        };
        Footage::find((0..count).map(one).collect::<Result<Vec<_>>>()?)
    };

    let known = draw(Condition::Clear, TRAINING_FRAMES, "train")?;
    let mut detector = Training::new(device, &settings()).observe(observer).run(known.files())?;
    detector.set_scorer("reconstruction")?;
    detector.save(&model)?;

    let mut sets = vec![(Truth::Normal, draw(Condition::Clear, NORMAL_FRAMES, "normal")?)];
    for condition in Condition::NOVEL {
        let frames = draw(condition, FRAMES_OF_EACH_NOVELTY, &format!("novel/{condition}"))?;
        sets.push((Truth::Novel(Some(condition.to_string())), frames));
    }
    let mut scoring = detector.scoring_with(device, FRAMES_OF_EACH_NOVELTY, Report::EXTRAS)?;
    let (mut page, mut shown, mut scores) = (Report::new(&detector), Vec::new(), Vec::new());
    for (truth, frames) in &sets {
        scoring.scan(frames, |shot, found| {
            found.map(|found| {
                page.add(truth.clone(), &shot, &found);
                scores.push((truth.clone(), found.score));
            })
        })?;
        for index in 0..SHOWN {
            shown.push(frames.files().frame(index)?.into_owned());
        }
    }
    Output::save(&report, page.html(device)?.as_bytes())?;
    let reconstructed = detector.reconstruct(device, &shown)?;
    Output::save_png(
        &picture,
        &side_by_side(&shown, &reconstructed, Size::new(192, 96), SHOWN as u32),
    )?;
    Ok(Outcome { evaluation: Evaluation::new(&scores)?, scenes, model, picture, report })
}
