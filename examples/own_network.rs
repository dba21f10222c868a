//! A network and a scorer that the crate does not ship, trained and calibrated through its public
//! API: a residual denoiser, whose features are scored by their distance from the known mean.
//!
//! ```text
//! cargo run --release --example own_network -- --device auto
//! ```

use clap::Parser;
use image::DynamicImage;
use ndarray::{Array1, Axis};
use oddroad::data::{Format, Size};
use oddroad::demo::{Condition, draw_scene};
use oddroad::graph::{Activation, AdamSettings, Feed, Filter, Shape, Tensor, Trace, Variables};
use oddroad::nn::{Adam, Conv, ConvSettings, ConvTranspose, l1};
use oddroad::pipeline::{Extractor, Extras, Pipeline, Scorer, Signals};
use oddroad::{Device, Result};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const FORMAT: Format = Format { size: Size::new(48, 24), grey: false };
const PIXEL_RANGE: [f64; 2] = [-1.0, 1.0];
const BATCH: usize = 8;

#[derive(Parser)]
struct Options {
    /// auto, gpu, cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

struct Denoiser {
    variables: Variables,
    down: Conv,
    block: Conv,
    up: ConvTranspose,
}

impl Denoiser {
    fn new(random: &mut ChaCha8Rng) -> Self {
        let mut variables = Variables::new();
        let (patches, same) = (Filter::square(4, 4, 0), Filter::square(3, 1, 1));
        let down = Conv::new(&mut variables, "down", ConvSettings::new([3, 16], patches));
        let block = Conv::new(&mut variables, "block", ConvSettings::new([16, 16], same));
        let up = ConvTranspose::new(
            &mut variables,
            "up",
            ConvSettings::new([16, 3], patches),
            FORMAT.shape(1).extent(),
        );
        variables.draw(&variables.parameters(""), random);
        Self { variables, down, block, up }
    }

    fn train(
        &mut self,
        device: &Device,
        known: &[DynamicImage],
        random: &mut ChaCha8Rng,
    ) -> Result<()> {
        let parameters = self.variables.parameters("");
        let adam = Adam::new(&mut self.variables, &parameters, AdamSettings::default());

        // The step is traced once, and replayed for every batch.
        let trace = Trace::new(&self.variables);
        let clean = trace.frames(FORMAT.shape(BATCH), PIXEL_RANGE);
        let noisy = clean + trace.input(clean.shape());
        let loss = l1(self.up.forward(self.features(noisy)), clean);
        adam.minimize(loss);
        let mut program = device.compile(&trace.finish(&[loss])?, &self.variables)?;

        for (step, batch) in known.chunks_exact(BATCH).cycle().take(301).enumerate() {
            let frames = batch
                .iter()
                .map(|frame| FORMAT.prepare(frame))
                .collect::<Result<Vec<_>>>()?
                .concat();
            let noise: Vec<f32> = frames.iter().map(|_| random.random_range(-0.2..0.2)).collect();
            let outputs = program.run(&[Feed::Bytes(&frames), Feed::Floats(&noise)])?;
            if step % 100 == 0 {
                println!("step {step}: loss {:.4}", outputs[0].sum());
            }
        }
        program.store(&mut self.variables)
    }
}

impl Extractor for Denoiser {
    fn format(&self) -> Format {
        FORMAT
    }

    fn pixel_range(&self) -> [f64; 2] {
        PIXEL_RANGE
    }

    fn variables(&self) -> &Variables {
        &self.variables
    }

    fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        let x = self.down.forward(frames);
        x + self.block.forward(x).activate(Activation::LeakyRelu(0.1))
    }
}

struct DistanceFrom(Array1<f32>);

impl Scorer for DistanceFrom {
    fn trace_scores<'t>(&self, Signals { projected, .. }: Signals<'t>) -> Tensor<'t> {
        let frame = Shape { batch: 1, ..projected.shape() };
        projected.add_bias(projected.trace().data(frame, -&self.0)).squared_lengths()
    }
}

fn scenes(condition: Condition, count: usize, random: &mut ChaCha8Rng) -> Vec<DynamicImage> {
    (0..count).map(|_| draw_scene(condition, FORMAT.size, random).into()).collect()
}

fn main() -> Result<()> {
    let device = Device::open(&Options::parse().device)?;
    let random = &mut ChaCha8Rng::seed_from_u64(0);
    let known = scenes(Condition::Clear, 200, random);
    let mut denoiser = Denoiser::new(random);
    denoiser.train(&device, &known, random)?;

    let pipeline = Pipeline { extractor: &denoiser, projection: None };
    let mean = pipeline.points(&device, &known)?.mean_axis(Axis(0)).expect("there are frames");
    let scorer = DistanceFrom(mean);
    let calibration =
        pipeline.calibrate(&device, &scorer, &scenes(Condition::Clear, 200, random))?;

    let mut scoring =
        pipeline.scoring(&device, &scorer, &calibration, 0.05, 50, Extras::default())?;
    for condition in [Condition::Clear].into_iter().chain(Condition::NOVEL) {
        let scores = scoring.score_all(&scenes(condition, 100, random))?;
        let flagged = scores.iter().filter(|score| score.novel).count();
        println!("{condition}: {flagged} of 100 synthetic scenes flagged");
    }
    Ok(())
}
