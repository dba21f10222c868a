//! The library, as users call it.

mod calibration;
mod faults;
mod files;
mod monitor;
mod mutations;
mod own_parts;
mod scoring;
mod selection;
mod stages;
mod training;

use image::DynamicImage;
use oddroad::data::Size;
use oddroad::demo::{Condition, draw_scene};
use oddroad::methods::{ConvAe, Ganomaly};
use oddroad::models::ganomaly::{Architecture, LossWeights};
use oddroad::{Detector, Device, NetworkSettings, Settings};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const ARCHITECTURE: Architecture =
    Architecture { latent: 6, base_width: 4, max_width: 8, ..Architecture::AUTHORS };

/// A network that trains in a moment.
fn small(method: impl Into<NetworkSettings>) -> NetworkSettings {
    method.into().with_size(Size::new(16, 12)).with_epochs(3).with_schedule(|it| it.batch = 8)
}

fn tiny() -> NetworkSettings {
    small(Ganomaly { architecture: ARCHITECTURE, ..Ganomaly::default() })
}

/// A GANomaly whose generator does not learn, so that its discriminator wins again and again.
fn one_sided() -> Settings {
    let loss_weights = LossWeights { adversarial: 0.0, contextual: 0.0, encoder: 0.0 };
    let network = small(Ganomaly { architecture: ARCHITECTURE, loss_weights }).with_epochs(40);
    Settings::new(network.with_schedule(|it| it.learning_rate = 0.3))
}

fn scenes(condition: Condition, seed: u64, count: usize) -> Vec<DynamicImage> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| draw_scene(condition, Size::new(32, 24), &mut random).into()).collect()
}

fn trained(network: NetworkSettings) -> Detector {
    Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 50), &Settings::new(network))
        .unwrap()
}

fn scores(detector: &Detector, frames: &[DynamicImage]) -> Vec<f32> {
    detector.score(&Device::Cpu, &frames).unwrap().iter().map(|score| score.score).collect()
}

/// A detector that tells night from day.
fn convae() -> Detector {
    let settings = Settings::new(small(ConvAe::default()).with_epochs(2));
    Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 300), &settings).unwrap()
}
