//! Figure 8 of the GANomaly driving paper: each class of MNIST or CIFAR-10 is novel in turn.
//!
//! ```text
//! cargo run --release --example mnist -- FOLDER                              # in full
//! cargo run --release --example mnist -- FOLDER --frames 9600 --epochs 1     # briefly
//! ```
//!
//! Nothing is chosen on the test set. `benches/peers/mnist_peer.py` does the same in PyTorch.

mod common;

use std::path::{Path, PathBuf};

use clap::Parser;
use common::{Run, auroc_cell, exit_code, print_heading, show_losses};
use image::DynamicImage;
use oddroad::data::{Format, Size, read_cifar10, read_idx_images, read_idx_labels};
use oddroad::graph::Precision;
use oddroad::methods::Ganomaly;
use oddroad::report::{Chart, Marks};
use oddroad::stats::auroc;
use oddroad::{NetworkSettings, Result, Settings, Training};

const SCORERS: [&str; 2] = ["latent", "same-encoder"];

#[derive(Parser)]
struct Options {
    /// The folder with MNIST's four IDX files, or with CIFAR-10's six .bin files
    folder: PathBuf,
    /// The classes to make novel
    #[arg(long, value_delimiter = ',', default_value = "0,1,2,3,4,5,6,7,8,9")]
    novel: Vec<u8>,
    /// Train on only the first so many known images
    #[arg(long)]
    frames: Option<usize>,
    #[arg(long, default_value_t = 15)]
    epochs: usize,
    #[arg(long, default_value_t)]
    precision: Precision,
    #[command(flatten)]
    run: Run,
}

type Labelled = Vec<(u8, DynamicImage)>;

/// The training set and the test set.
fn load(folder: &Path) -> Result<[Labelled; 2]> {
    if folder.join("test_batch.bin").exists() {
        let batch = |number| read_cifar10(&folder.join(format!("data_batch_{number}.bin")));
        let training = (1..=5).map(batch).collect::<Result<Vec<_>>>()?.concat();
        return Ok([training, read_cifar10(&folder.join("test_batch.bin"))?]);
    }
    let file = |name: String| match folder.join(&name) {
        unpacked if unpacked.is_file() => unpacked,
        _ => folder.join(name + ".gz"),
    };
    let set = |set| -> Result<Labelled> {
        let labels = read_idx_labels(&file(format!("{set}-labels-idx1-ubyte")))?;
        Ok(labels
            .into_iter()
            .zip(read_idx_images(&file(format!("{set}-images-idx3-ubyte")))?)
            .collect())
    };
    Ok([set("train")?, set("t10k")?])
}

fn images(set: &Labelled, wanted: impl Fn(u8) -> bool) -> Vec<DynamicImage> {
    set.iter().filter(|(class, _)| wanted(*class)).map(|(_, image)| image.clone()).collect()
}

fn reproduce(Options { folder, novel, frames, epochs, precision, run }: Options) -> Result<()> {
    let (device, [training, test]) = (run.device()?, load(&folder)?);
    let format = Format { size: Size::new(32, 32), grey: !training[0].1.color().has_color() };
    let mut network = NetworkSettings::new(Ganomaly::default())
        .with_epochs(epochs)
        .with_schedule(|it| it.precision = precision);
    network.format = format;
    let settings = Settings { seed: run.seed, ..Settings::new(network) };

    print_heading("AUROC", &["Novel class", "`latent`", "`same-encoder`"]);
    let mut curves = [vec![], vec![]];
    for class in novel {
        // The images are independent, so any thousand of them will do for calibration.
        let known = images(&training, |it| it != class);
        let (fitted, held_out) = known.split_at(known.len() - (known.len() / 5).min(1000));
        let fitted = &fitted[..frames.unwrap_or(usize::MAX).min(fitted.len())];
        let training = Training::new(&device, &settings).calibrate_on(&held_out);
        let mut detector = training.observe(show_losses).run(&fitted)?;

        let sets = [images(&test, |it| it != class), images(&test, |it| it == class)];
        let mut row = format!("| {class} |");
        for (scorer, curve) in SCORERS.into_iter().zip(&mut curves) {
            detector.set_scorer(scorer)?;
            let scores = |set| {
                Result::<_>::Ok(Vec::from_iter(
                    detector.score(&device, set)?.iter().map(|it| it.score),
                ))
            };
            let (normal, novel) = (scores(&sets[0])?, scores(&sets[1])?);
            curve.push((f64::from(class), auroc(&normal, &novel)));
            row += &format!(" {} |", auroc_cell(&normal, &novel));
        }
        println!("{row}");
    }

    let mut chart = Chart::new("GANomaly with one class novel", ["novel class", "AUROC"]);
    let chance: Vec<_> = curves[0].iter().map(|&(class, _)| (class, 0.5)).collect();
    for (scorer, curve) in SCORERS.into_iter().zip(curves) {
        chart.add(scorer.to_string(), Marks::Line, curve);
    }
    chart.add("chance", Marks::Line, chance);
    run.save("auroc-by-class.svg", &chart)
}

fn main() -> std::process::ExitCode {
    exit_code(reproduce(Options::parse()))
}
