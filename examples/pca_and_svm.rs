//! PCA and the one-class SVM on a plain `ndarray`, with no frames and no network.
//!
//! ```text
//! cargo run --release --example pca_and_svm -- --device auto
//! ```

use clap::Parser;
use ndarray::Array2;
use oddroad::stats::{OneClassSvm, Pca, auroc};
use oddroad::{Device, Result};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[derive(Parser)]
struct Options {
    /// auto, gpu, cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

/// Noisy sine waves of one frequency and any phase, a row each. They form a ring in 64 dimensions.
fn waves(count: usize, amplitude: f32, random: &mut ChaCha8Rng) -> Array2<f32> {
    let phases: Vec<f32> =
        (0..count).map(|_| random.random_range(0.0..std::f32::consts::TAU)).collect();
    Array2::from_shape_fn((count, 64), |(wave, time)| {
        amplitude * (0.3 * time as f32 + phases[wave]).sin() + random.random_range(-0.3..0.3)
    })
}

fn main() -> Result<()> {
    let device = Device::open(&Options::parse().device)?;
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let known = waves(2000, 1.0, &mut random);

    let pca = Pca::fit(&device, known.view(), 2)?;
    let svm = OneClassSvm::fit(pca.transform(&device, known.view())?.view(), 0.05, Some(0.2))?;
    println!(
        "explained variance {:.3}, {} support vectors",
        pca.explained_variance(),
        svm.weights().len()
    );

    let mut scores = |amplitude| {
        let points = pca.transform(&device, waves(500, amplitude, &mut random).view())?;
        svm.score(&device, points.view()).map(|scores| scores.to_vec())
    };
    let normal = scores(1.0)?;
    // The weak waves lie inside the ring, where a distance from the mean would not find them.
    for (name, amplitude) in [("weak", 0.5), ("strong", 1.5)] {
        println!("{name} waves: AUROC {:.3}", auroc(&normal, &scores(amplitude)?));
    }
    Ok(())
}
