//! A whole run on synthetic road scenes, which needs no data and no driver.

mod scenes;

use std::path::{Path, PathBuf};

use image::DynamicImage;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
pub use scenes::{Condition, draw_scene};

use crate::data::{Format, Output, Size};
use crate::models::ganomaly::Architecture;
use crate::report::side_by_side;
use crate::{Device, Evaluation, Event, Method, Result, ScorerName, Settings, Training};

/// A narrow GANomaly that trains in seconds on two cores.
pub const SETTINGS: Settings = Settings {
    format: Format { size: Size::new(64, 32), grey: false },
    architecture: Architecture {
        latent: 32,
        base_width: 16,
        max_width: 64,
        ..Architecture::AUTHORS
    },
    scorer: ScorerName::Reconstruction,
    epochs: 12,
    batch: 16,
    learning_rate: 1e-3,
    ..Settings::new(Method::Ganomaly)
};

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
}

/// Draws scenes, trains on the clear ones, evaluates, and writes it all under `folder`.
pub fn run(
    device: &Device,
    folder: &Path,
    observer: impl FnMut(Event) -> Result<()>,
) -> Result<Outcome> {
    let [scenes, model, picture] = ["scenes", "model.safetensors", "reconstructions.png"]
        .map(|name| folder.join(format!("synthetic-{name}")));
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut draw = |condition, count, subfolder: &str| {
        let one = |index| {
            let scene = draw_scene(condition, Size::new(128, 64), &mut random);
            let path = scenes.join(subfolder).join(format!("{index}.png"));
            Output::save_png(&path, &scene).map(|()| DynamicImage::from(scene))
        };
        (0..count).map(one).collect::<Result<Vec<_>>>()
    };

    let known = draw(Condition::Clear, TRAINING_FRAMES, "train")?;
    let detector = Training::new(device, &SETTINGS).observe(observer).run(&known)?;
    detector.save(&model)?;

    let normal = draw(Condition::Clear, NORMAL_FRAMES, "normal")?;
    let (mut shown, mut novel, mut kinds) = (normal[..SHOWN].to_vec(), Vec::new(), Vec::new());
    for condition in Condition::NOVEL {
        let frames = draw(condition, FRAMES_OF_EACH_NOVELTY, &format!("novel/{condition}"))?;
        shown.extend_from_slice(&frames[..SHOWN]);
        kinds.extend(frames.iter().map(|_| Some(condition.to_string())));
        novel.extend(frames);
    }
    let novel: Vec<_> = kinds.into_iter().zip(detector.score(device, &novel)?).collect();
    let evaluation = Evaluation::new(&detector.score(device, &normal)?, &novel)?;
    let redrawn = detector.reconstruct(device, &shown)?;
    Output::save_png(&picture, &side_by_side(&shown, &redrawn, Size::new(192, 96), SHOWN as u32))?;
    Ok(Outcome { evaluation, scenes, model, picture })
}
