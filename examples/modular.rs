//! The modular detector through the library: train once, then look into the stages and swap them.
//!
//! ```text
//! cargo run --release --example modular -- KNOWN NORMAL NOVEL --device auto
//! ```

use std::path::PathBuf;

use clap::Parser;
use oddroad::data::ImageFiles;
use oddroad::methods::ConvAe;
use oddroad::{Detector, Device, Figures, NetworkSettings, Result, Settings, Training};

#[derive(Parser)]
struct Options {
    /// Frames to train on
    known: PathBuf,
    /// Other frames like them
    normal: PathBuf,
    /// Frames unlike them
    novel: PathBuf,
    #[arg(long, default_value_t = 10)]
    epochs: usize,
    /// auto, gpu, cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = Device::open(&options.device)?;
    let known = ImageFiles::find([options.known])?;
    let (normal, novel) = (ImageFiles::find([options.normal])?, ImageFiles::find([options.novel])?);

    let convae = NetworkSettings::new(ConvAe::default()).with_epochs(options.epochs);
    let trained = Detector::train(&device, &known, &Settings::new(convae.clone()))?;
    let first_two = trained.pipeline().points(&device, &novel)?.slice_move(ndarray::s![0, ..2]);
    println!("explained variance: {:.3?}", trained.summary().networks[0].explained_variance);
    println!("the first novel frame lies at {first_two:.2}");

    for components in [2, 7, 20] {
        // With zero epochs the network is kept, and only PCA and the scorers are fitted again.
        let settings = Settings::new(convae.clone().with_components(components).with_epochs(0));
        let mut detector = Training::new(&device, &settings).start_from(&trained).run(&known)?;
        print!("{components:2} components, AUROC:");
        for scorer in detector.summary().scorers {
            detector.set_scorer(scorer)?;
            let figures = Figures::new(
                &detector.score(&device, &normal)?,
                &detector.score(&device, &novel)?,
            )?;
            print!("  {scorer} {:.3}", figures.auroc);
        }
        println!();
    }
    Ok(())
}
