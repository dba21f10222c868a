//! A whole run on synthetic road scenes, which needs no data and no driver.

mod scenes;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
pub use scenes::{Condition, draw_scene};

use crate::data::{Format, Output, Size};
use crate::models::ganomaly::Architecture;
use crate::{Detector, Device, Evaluation, Event, Method, Result, ScorerName, Settings, Training};

/// A narrow GANomaly that trains in seconds on two cores.
pub const SETTINGS: Settings = Settings {
    format: Format { size: Size::new(64, 32), grey: false },
    architecture: Architecture { latent: 32, base_width: 16, max_width: 64 },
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
            let scene = DynamicImage::from(draw_scene(condition, Size::new(128, 64), &mut random));
            save_png(&scene, &scenes.join(subfolder).join(format!("{index}.png"))).map(|()| scene)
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
    save_png(&side_by_side(&detector, device, &shown)?.into(), &picture)?;
    Ok(Outcome { evaluation, scenes, model, picture })
}

/// Each frame with its reconstruction on its right, [`SHOWN`] pairs a row.
fn side_by_side(detector: &Detector, device: &Device, frames: &[DynamicImage]) -> Result<RgbImage> {
    const CELL: Size = Size::new(192, 96);
    const GAP: u32 = 12;
    let (across, down) = (2 * CELL.width + GAP, CELL.height + GAP);
    let (columns, rows) = (SHOWN as u32, frames.len().div_ceil(SHOWN) as u32);
    let mut sheet = RgbImage::from_pixel(columns * across + GAP, rows * down + GAP, Rgb([255; 3]));
    for (index, pair) in (0..).zip(frames.iter().zip(&detector.reconstruct(device, &frames)?)) {
        for (side, picture) in (0..).zip([pair.0, pair.1]) {
            let cell = picture.resize_exact(CELL.width, CELL.height, FilterType::Triangle);
            let x = GAP + index % columns * across + side * CELL.width;
            let y = GAP + index / columns * down;
            imageops::replace(&mut sheet, &cell.into_rgb8(), x.into(), y.into());
        }
    }
    Ok(sheet)
}

fn save_png(picture: &DynamicImage, path: &Path) -> Result<()> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, ImageFormat::Png).expect("RGB encodes into memory");
    Output::save(path, bytes.get_ref())
}
