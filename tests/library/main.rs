//! The library, as users call it.

mod faults;
mod files;
mod monitor;
mod mutations;
mod scoring;
mod selection;
mod stages;
mod training;

use image::DynamicImage;
use oddroad::data::{Format, Size};
use oddroad::demo::{Condition, draw_scene};
use oddroad::models::ganomaly::Architecture;
use oddroad::{Detector, Device, Method, Settings};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const TINY: Settings = Settings {
    format: Format { size: Size::new(16, 12), grey: false },
    architecture: Architecture { latent: 6, base_width: 4, max_width: 8, ..Architecture::AUTHORS },
    epochs: 3,
    batch: 8,
    ..Settings::new(Method::Ganomaly)
};

fn scenes(condition: Condition, seed: u64, count: usize) -> Vec<DynamicImage> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| draw_scene(condition, Size::new(32, 24), &mut random).into()).collect()
}

fn trained(settings: &Settings) -> Detector {
    Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 50), settings).unwrap()
}

fn scores(detector: &Detector, frames: &[DynamicImage]) -> Vec<f32> {
    detector.score(&Device::Cpu, &frames).unwrap().iter().map(|score| score.score).collect()
}

/// A detector that tells night from day.
fn convae() -> Detector {
    let settings =
        Settings { format: TINY.format, epochs: 2, batch: 8, ..Settings::new(Method::Convae) };
    Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 300), &settings).unwrap()
}
