//! The GANomaly driving paper on BDD: frames with a rider, train, motorcycle or bicycle are novel.
//!
//! ```text
//! cargo run --release --example bdd_objects -- OBJECTS --full-size FRAMES                # in full
//! cargo run --release --example bdd_objects -- OBJECTS --epochs 1 --pretrained-every 6 \
//!     --full-size FRAMES --full-size-epochs 20 --full-size-width 16                      # briefly
//! ```
//!
//! OBJECTS holds `train/`, `test/normal/`, `test/novel/`, and an `index.csv` with each frame's
//! `path` and the `novel_share` of its pixels.

#[path = "../common/mod.rs"]
mod common;
mod full_size;
mod scaling;
mod sizes;

use std::path::PathBuf;

use clap::Parser;
use common::{Run, exit_code, show_losses};
use oddroad::data::{Frames, ImageFiles, Output, Size, Subset};
use oddroad::methods::Ganomaly;
use oddroad::models::ganomaly::{Architecture, LossWeights};
use oddroad::report::side_by_side;
use oddroad::{Detector, Device, NetworkSettings, Registry, Result, Settings, Training};

/// The paper's recipe, at the size of these frames.
fn paper(architecture: Architecture) -> NetworkSettings {
    let loss_weights = LossWeights { adversarial: 1.0, contextual: 20.0, encoder: 1.0 };
    NetworkSettings::new(Ganomaly { architecture, loss_weights }).with_size(Size::new(128, 72))
}

#[derive(Parser)]
struct Options {
    objects: PathBuf,
    /// The paper's Table 1 is from epoch 190
    #[arg(long, default_value_t = 190)]
    epochs: usize,
    /// Take the GANomaly that an earlier run wrote, in place of training one
    #[arg(long, value_name = "FILE", conflicts_with = "epochs")]
    model: Option<PathBuf>,
    /// The pretrained methods to put beside it, by the size of the novel objects
    #[arg(long, value_delimiter = ',', num_args = 0.., default_value = "resnet,dino", value_parser = ["resnet", "dino"])]
    pretrained: Vec<String>,
    /// Fit those on one in every N training frames
    #[arg(long, value_name = "N", default_value_t = 1)]
    pretrained_every: usize,
    #[command(flatten)]
    full_size: full_size::Options,
    #[command(flatten)]
    run: Run,
}

/// One detector's scores of the test frames.
struct Scores {
    name: String,
    normal: Vec<f32>,
    novel: Vec<f32>,
}

impl Scores {
    fn of(
        name: String,
        detector: &Detector,
        device: &Device,
        test: &[ImageFiles; 2],
    ) -> Result<Self> {
        let scores =
            |set| Result::<_>::Ok(detector.score(device, set)?.iter().map(|it| it.score).collect());
        Ok(Self { name, normal: scores(&test[0])?, novel: scores(&test[1])? })
    }
}

fn reproduce(
    Options { objects, epochs, model, pretrained, pretrained_every, full_size, run }: Options,
) -> Result<()> {
    let device = run.device()?;
    let find = |folder| ImageFiles::find([objects.join(folder)]);
    let (known, test) = (find("train")?, [find("test/normal")?, find("test/novel")?]);
    let shares = sizes::novel_shares(&objects, &test[1])?;

    let settings = Settings {
        seed: run.seed,
        ..Settings::new(paper(Architecture::AUTHORS).with_epochs(epochs))
    };
    let mut detector = match model {
        Some(model) => Detector::load(model)?,
        None => Training::new(&device, &settings).observe(show_losses).run(&known)?,
    };
    detector.save(run.out.join("objects.safetensors"))?;

    // Normal frames above, and the frames with the largest novel objects below.
    let mut largest: Vec<_> = (0..shares.len()).collect();
    largest.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    let normal = (0..test[0].count()).take(6).map(|index| test[0].frame(index));
    let shown = normal.chain(largest.iter().take(6).map(|&index| test[1].frame(index)));
    let shown = shown.map(|frame| Ok(frame?.into_owned())).collect::<Result<Vec<_>>>()?;
    let sheet =
        side_by_side(&shown, &detector.reconstruct(&device, &shown)?, Size::new(256, 144), 3);
    Output::save_png(&run.out.join("reconstructions.png"), &sheet)?;

    let mut scores = Vec::new();
    for scorer in ["latent", "same-encoder"] {
        detector.set_scorer(scorer)?;
        scores.push(Scores::of(scorer.to_string(), &detector, &device, &test)?);
    }
    scaling::together(&scores, &run)?;
    scaling::by_class(&scores, run.seed);
    for method in pretrained {
        let network =
            Registry::default().method(&method).cloned().map(NetworkSettings::from_shared);
        let settings = Settings {
            seed: run.seed,
            ..Settings::new(network.expect("clap has checked the name"))
        };
        let some =
            Subset::new(&known, (0..known.count()).step_by(pretrained_every.max(1)).collect());
        scores.push(Scores::of(
            method.to_string(),
            &Detector::train(&device, &some, &settings)?,
            &device,
            &test,
        )?);
    }
    sizes::print(&scores, &shares);
    full_size.reconstruct(&device, &run)
}

fn main() -> std::process::ExitCode {
    exit_code(reproduce(Options::parse()))
}
