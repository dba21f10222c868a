//! A network and a scorer that the crate does not ship: a residual autoencoder, whose features are
//! scored by their distance from the known mean. The detector trains, checkpoints, saves, loads,
//! monitors and reports like a built-in one.
//!
//! ```text
//! cargo run --release --example own_network -- --device auto
//! ```

use std::path::PathBuf;
use std::sync::Arc;

use clap::Parser;
use image::DynamicImage;
use ndarray::Axis;
use oddroad::data::{Frames, Output, Size};
use oddroad::demo::{Condition, draw_scene};
use oddroad::graph::{Activation, AdamSettings, Filter, Shape, Tensor, Trace, Variables};
use oddroad::monitor::{Monitor, Sensitivity};
use oddroad::nn::{Adam, Conv, ConvSettings, ConvTranspose, l1};
use oddroad::pipeline::{
    Defaults, Evidence, Extractor, Fitted, Inputs, KnownPoints, Method, Outputs, Schedule, Scorer,
    Signal, SignalKind, Step,
};
use oddroad::report::Report;
use oddroad::scorers::Reconstruction;
use oddroad::{
    Checkpoint, Detector, Device, NetworkSettings, Registry, Result, Settings, Training, Truth,
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

const SIZE: Size = Size::new(48, 24);

#[derive(Parser)]
struct Options {
    /// auto, gpu, cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
    /// The folder for the model and the report
    #[arg(long, default_value = "target/own-network")]
    out: PathBuf,
}

/// The method: its settings, which the model file keeps, and its defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Residual {
    width: usize,
}

impl Method for Residual {
    fn name(&self) -> &'static str {
        "residual-autoencoder"
    }

    fn defaults(&self) -> Defaults {
        Defaults {
            size: SIZE,
            schedule: Some(Schedule::new(12, 8, 1e-3)),
            components: 0,
            scorers: &["knn"],
        }
    }

    /// A network with a decoder can use the built-in scorer of its error, and so gets heat maps.
    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        vec![Arc::new(Reconstruction { is_absolute: true })]
    }

    fn declare(
        &self,
        variables: &mut Variables,
        frame: Shape,
        _classes: usize,
    ) -> Result<Arc<dyn Extractor>> {
        let (patches, same) = (Filter::square(4, 4, 0), Filter::square(3, 1, 1));
        let [narrow, wide] = [frame.channels, self.width];
        Ok(Arc::new(Layers {
            down: Conv::new(variables, "down", ConvSettings::new([narrow, wide], patches)),
            block: Conv::new(variables, "block", ConvSettings::new([wide, wide], same)),
            up: ConvTranspose::new(
                variables,
                "up",
                ConvSettings::new([wide, narrow], patches),
                frame.extent(),
            ),
        }))
    }
}

#[derive(Debug)]
struct Layers {
    down: Conv,
    block: Conv,
    up: ConvTranspose,
}

impl Layers {
    fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        let x = self.down.forward(frames);
        x + self.block.forward(x).activate(Activation::LeakyRelu(0.1))
    }
}

impl Extractor for Layers {
    fn forward<'t>(&self, _: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        let features = self.features(frames);
        Outputs { reconstruction: Some(self.up.forward(features)), ..Outputs::new(features) }
    }

    /// The step is traced once, and replayed for every batch.
    fn training_step(
        &self,
        variables: &mut Variables,
        frames: Shape,
        learning_rate: f64,
    ) -> Result<Step> {
        let parameters = variables.parameters("");
        let adam =
            Adam::new(variables, &parameters, AdamSettings { learning_rate, ..Default::default() });
        let trace = Trace::new(variables);
        let frames = trace.frames(frames, self.pixel_range());
        let loss = l1(self.up.forward(self.features(frames)), frames);
        Step::new(&trace, &[("reconstruction", loss)], adam.minimize(loss))
    }
}

/// The scorer. It has no settings, and learns one array.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct DistanceFromMean {}

impl Scorer for DistanceFromMean {
    fn name(&self) -> &'static str {
        "distance"
    }

    fn signals(&self, _: &Fitted) -> Vec<Signal> {
        vec![Signal::new("far-from-mean", SignalKind::Condition)]
    }

    fn fit(&self, _: &Device, known: &KnownPoints) -> Result<Fitted> {
        Ok(Fitted::default()
            .with("mean", known.points.mean_axis(Axis(0)).expect("there are frames")))
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let (points, frame) = (inputs.projected, Shape { batch: 1, ..inputs.projected.shape() });
        let centred =
            points.add_bias(points.trace().data(frame, -fitted.vector("mean", frame.size())?));
        Ok(Evidence::new(centred.squared_lengths()))
    }
}

fn main() -> Result<()> {
    let Options { device, out } = Options::parse();
    let (device, mut random) = (Device::open(&device)?, ChaCha8Rng::seed_from_u64(0));
    let mut scenes = |condition, count| -> Vec<DynamicImage> {
        (0..count).map(|_| draw_scene(condition, SIZE, &mut random).into()).collect()
    };

    let settings = Settings::new(
        NetworkSettings::new(Residual { width: 16 }).with_scorer(DistanceFromMean {}),
    );
    let checkpoint = Checkpoint { path: out.join("checkpoint"), resume: false };
    let training = Training::new(&device, &settings).checkpoint(checkpoint.clone());
    training.run(&scenes(Condition::Clear, 300))?.save(out.join("model.safetensors"))?;
    checkpoint.remove()?;

    let registry =
        Registry::default().with_method(Residual { width: 0 }).with_scorer(DistanceFromMean {});
    let detector = Detector::load_with(out.join("model.safetensors"), &registry)?;

    let (mut scoring, mut report) =
        (detector.scoring_with(&device, 50, Report::EXTRAS)?, Report::new(&detector));
    for condition in [Condition::Clear].into_iter().chain(Condition::NOVEL) {
        let truth = if condition == Condition::Clear {
            Truth::Normal
        } else {
            Truth::Novel(Some(condition.to_string()))
        };
        let frames = scenes(condition, 100);
        let findings = scoring.find_all(&frames)?;
        (0..).zip(&findings).for_each(|(index, found)| {
            report.add(truth.clone(), &frames.place(index).into(), found)
        });
        let flagged = findings.iter().filter(|found| found.score.novel).count();
        println!("{condition}: {flagged} of 100 synthetic scenes flagged");
    }
    Output::save(&out.join("report.html"), report.html(&device)?.as_bytes())?;

    let mut monitor = Monitor::new(&detector, &device, Sensitivity::default())?;
    let mut night = (0..).map(|tick| f64::from(tick) / 10.0).zip(scenes(Condition::Night, 20));
    if let Some((time, _)) = night.find(|(time, frame)| monitor.watch(*time, frame).alarm.is_some())
    {
        println!("the monitor raises an alarm {time} s into the night");
    }
    println!("wrote {}", out.display());
    Ok(())
}
