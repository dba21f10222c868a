//! GANomaly on MNIST, with one digit left out of training and so novel.
//!
//! ```text
//! cargo run --release --example mnist -- FOLDER --digit 2 --epochs 1 --device gpu
//! ```
//!
//! FOLDER holds the four gzipped IDX files. Nothing is chosen on the test set.

use std::path::{Path, PathBuf};

use clap::Parser;
use image::DynamicImage;
use oddroad::data::{Format, Size, read_idx_images, read_idx_labels};
use oddroad::{Device, Event, Figures, Method, Result, ScorerName, Settings, Training};

#[derive(Parser)]
struct Options {
    /// The folder with MNIST's four .gz files
    folder: PathBuf,
    /// The novel digit
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(..10))]
    digit: u8,
    #[arg(long, default_value_t = 1)]
    epochs: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// auto, gpu, cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

/// The known and the novel images of the set `train` or `t10k`.
fn load(folder: &Path, set: &str, novel_digit: u8) -> Result<[Vec<DynamicImage>; 2]> {
    let images = read_idx_images(&folder.join(format!("{set}-images-idx3-ubyte.gz")))?;
    let labels = read_idx_labels(&folder.join(format!("{set}-labels-idx1-ubyte.gz")))?;
    let mut parts = [Vec::new(), Vec::new()];
    for (image, label) in images.into_iter().zip(labels) {
        parts[usize::from(label == novel_digit)].push(image);
    }
    Ok(parts)
}

fn run(Options { folder, digit, epochs, seed, device }: Options) -> Result<()> {
    let device = Device::open(&device)?;
    let [known, _] = load(&folder, "train", digit)?;
    let [normal, novel] = load(&folder, "t10k", digit)?;
    eprintln!("device: {device}");

    let format = Format { size: Size::new(32, 32), grey: true };
    let settings = Settings { format, epochs, seed, ..Settings::new(Method::Ganomaly) };
    let show_losses = |event| {
        if let Event::Step(progress) = event
            && progress.step.is_multiple_of(50)
        {
            eprintln!("step {}/{}: {:.3?}", progress.step, progress.steps, progress.losses);
        }
        Ok(())
    };
    // MNIST's images are independent, so any thousand of them will do for calibration.
    let (fitted, held_out) = known.split_at(known.len() - (known.len() / 5).min(1000));
    let training = Training::new(&device, &settings).calibrate_on(&held_out);
    let mut detector = training.observe(show_losses).run(&fitted)?;

    println!("digit {digit} novel, {epochs} epochs, seed {seed}");
    for scorer in [ScorerName::Latent, ScorerName::SameEncoder] {
        detector.set_scorer(scorer)?;
        let Figures { auroc, auroc_interval: [low, high], false_alarm_rate, .. } =
            Figures::new(&detector.score(&device, &normal)?, &detector.score(&device, &novel)?)?;
        println!(
            "{scorer}: AUROC {auroc:.3} ({low:.3} to {high:.3}), false alarms {false_alarm_rate:.3}"
        );
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    let failed = run(Options::parse()).inspect_err(|error| eprintln!("error: {error}")).is_err();
    u8::from(failed).into()
}
