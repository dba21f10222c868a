//! Times the workloads that the peers in `benches/peers/` time too.

mod profile;

use std::fmt;
use std::time::{Duration, Instant};

use ndarray::Array2;
pub use profile::{Ceilings, Profile};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::data::{Format, Frames, Size};
use crate::detector::{Network, NetworkSettings, Stages};
use crate::graph::{Feed, Graph, Precision, Variables};
use crate::pipeline::{FaultyFrames, KnownPoints};
use crate::train::{BANK_PATCHES, LAG, vet_training};
use crate::{Device, Error, Event, Result, Settings, Training, methods};

/// Runs that are not timed. A driver may compile in the first, and caches settle in the second.
const WARM_UP: usize = 2;
const KNOWN_FRAMES: usize = 1000;
const FEWEST_RUNS: usize = 5;
/// Training steps are queued without waiting, as in real training, for about this long.
const QUEUED: Duration = Duration::from_millis(50);

/// Something to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Workload {
    /// One step of Adam on GANomaly's generator and discriminator
    GanomalyTrain,
    /// GANomaly's latent score of one batch
    GanomalyScore,
    /// One step of Adam on the compact ConvAE
    ConvaeTrain,
    /// ResNet-18's features of one batch, their neighbours among 1,000 known frames, and the camera's health
    ResnetScore,
    /// SigLIP's embeddings of one batch, and their conditions
    SiglipScore,
    /// DINOv2's patches of one batch, and the nearest of 16,384 known ones to each
    DinoScore,
}

impl Workload {
    /// Every workload.
    pub const ALL: [Self; 6] = [
        Self::GanomalyTrain,
        Self::GanomalyScore,
        Self::ConvaeTrain,
        Self::ResnetScore,
        Self::SiglipScore,
        Self::DinoScore,
    ];

    fn network(self) -> NetworkSettings {
        match self {
            Self::GanomalyTrain | Self::GanomalyScore => methods::Ganomaly::default().into(),
            Self::ConvaeTrain => methods::ConvAe::default().into(),
            Self::ResnetScore => methods::ResNet {}.into(),
            Self::SiglipScore => methods::SigLip::default().into(),
            Self::DinoScore => methods::Dino {}.into(),
        }
    }

    fn trains(self) -> bool {
        matches!(self, Self::GanomalyTrain | Self::ConvaeTrain)
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// How a workload ran.
#[derive(Clone, Debug, Serialize)]
pub struct Measurement {
    /// What was timed.
    pub workload: Workload,
    /// The device that ran it.
    pub device: String,
    /// The frames' size, as `WxH`.
    pub size: String,
    /// The frames in a run.
    pub batch: usize,
    /// What the convolutions multiply.
    pub precision: Precision,
    /// The median wall-clock time of a run, from uploading its frames to holding its results.
    pub median_ms: f64,
    /// The convolutions' floating-point operations in a second, in billions.
    pub gflops: f64,
    /// The memory in tensors.
    pub peak_bytes: u64,
    /// On a GPU, the most of that memory which is alive at once.
    pub live_bytes: Option<u64>,
    /// On a GPU, the dispatches in a run.
    pub dispatches: Option<usize>,
    /// The time to build the program and finish its first run.
    pub first_run_ms: f64,
    /// The runs behind the median.
    pub runs: usize,
}

/// A workload on frames of one format.
#[derive(Clone, Copy, Debug)]
pub struct Bench {
    /// What to time.
    pub workload: Workload,
    /// The frames' size and colour.
    pub format: Format,
    /// The frames in a run.
    pub batch: usize,
    /// What the convolutions multiply.
    pub precision: Precision,
}

impl Bench {
    /// A workload on frames of this size, or of the nearest that its network takes.
    pub fn at(mut self, size: Size) -> Self {
        self.format.size = self.workload.network().with_size(size).format.size;
        self
    }

    /// A workload at the size and batch that its paper uses, or that the peers are compared at.
    pub fn new(workload: Workload) -> Self {
        let (size, batch) = match workload {
            Workload::GanomalyTrain | Workload::GanomalyScore => (Size::new(32, 32), 64),
            Workload::ConvaeTrain => (Size::new(640, 400), 8),
            Workload::ResnetScore => (workload.network().format.size, 8),
            Workload::SiglipScore | Workload::DinoScore => (workload.network().format.size, 2),
        };
        Self { workload, format: Format { size, grey: false }, batch, precision: Precision::F32 }
    }

    /// Times the workload on seeded random frames, for at least two seconds.
    pub fn measure(&self, device: &Device) -> Result<Measurement> {
        self.measure_for(device, Duration::from_secs(2))
    }

    /// Times the workload on seeded random frames, for at least five runs and `shortest`.
    pub fn measure_for(&self, device: &Device, shortest: Duration) -> Result<Measurement> {
        let (graph, variables) = self.graph()?;
        if self.workload.trains() {
            vet_training(device, &graph, &self.settings()?, &[])?;
        }
        let start = Instant::now();
        let mut program = device.compile(&graph, &variables)?;
        let building = start.elapsed();

        let (mut frames, mut random) = (self.noise(), ChaCha8Rng::seed_from_u64(1));
        let (mut times, mut queued) = (Vec::<Duration>::new(), 1);
        let mut spent = Duration::ZERO;
        while times.len() < WARM_UP + FEWEST_RUNS || spent < shortest {
            random.fill_bytes(&mut frames);
            let start = Instant::now();
            (1..queued).try_for_each(|_| program.submit(&[Feed::Bytes(&frames)]))?;
            program.run(&[Feed::Bytes(&frames)])?;
            let elapsed = start.elapsed();
            times.push(elapsed / queued);
            if times.len() > WARM_UP {
                spent += elapsed;
            } else if times.len() == WARM_UP && self.workload.trains() {
                queued = (QUEUED.div_duration_f64(elapsed) as u32).clamp(1, 10);
            }
        }
        let mut steady = times.split_off(WARM_UP);
        steady.sort();
        let median = steady[steady.len() / 2].as_secs_f64();
        let plan = program.on_gpu().map(|program| program.plan());
        Ok(Measurement {
            workload: self.workload,
            device: device.to_string(),
            size: self.format.size.to_string(),
            batch: self.batch,
            precision: self.precision,
            median_ms: 1e3 * median,
            gflops: graph.fused().flops() / median / 1e9,
            peak_bytes: program.peak_bytes(),
            live_bytes: plan.map(|plan| plan.live_bytes()),
            dispatches: plan.map(|plan| plan.dispatches().len()),
            first_run_ms: 1e3 * (building + times[0]).as_secs_f64(),
            runs: steady.len() * queued as usize,
        })
    }

    /// The mean time of a step in a first epoch on these frames, which are decoded as it goes.
    ///
    /// The clock starts when the first step is reported, so it leaves out building the program.
    pub fn step_on(&self, device: &Device, frames: &dyn Frames) -> Result<Duration> {
        if !self.workload.trains() {
            let problem = format!("{} does not train", self.workload);
            return Err(Error::invalid(problem, "time scoring on the frames"));
        }
        let settings = Settings::new(self.settings()?.with_epochs(1).using(&["reconstruction"])?);
        let mut reports = Vec::new();
        let observer = |event| match event {
            Event::Step(progress) => {
                // The host reads losses some steps behind, so the last reports come all at once.
                reports.extend((progress.step + LAG <= progress.steps).then(Instant::now));
                Ok(())
            }
            Event::Unreadable(error) => Err(error),
            _ => Ok(()),
        };
        Training::new(device, &settings).observe(observer).run(frames)?;
        let [first, .., last] = reports[..] else {
            let problem = format!("{} has too few frames to time a step", frames.origin());
            return Err(Error::invalid(problem, "give more frames, or lower the batch"));
        };
        Ok((last - first) / (reports.len() as u32 - 1))
    }

    fn settings(&self) -> Result<NetworkSettings> {
        let Self { workload, format, batch, precision } = *self;
        crate::error::within("the batch", batch, 1..=65_536)?;
        let settings =
            workload.network().with_schedule(|it| (it.batch, it.precision) = (batch, precision));
        let settings = NetworkSettings { format, ..settings };
        settings.check().map(|()| settings)
    }

    fn graph(&self) -> Result<(Graph, Variables)> {
        let (settings, mut random) = (self.settings()?, ChaCha8Rng::seed_from_u64(0));
        let mut network = Network::initialized(&settings, Vec::new(), &mut random)?;
        if self.workload.trains() {
            let (step, variables) = network.training_step(self.batch)?;
            return Ok((step.graph, variables));
        }
        let mut noise =
            |shape| Array2::from_shape_simple_fn(shape, || random.random_range(-0.1..0.1));
        let (features, patches) = network.shapes();
        let patches = patches.map(|patches| noise((BANK_PATCHES, patches.channels)));
        let features = noise((KNOWN_FRAMES, features.size()));
        let scorers: Vec<_> =
            settings.in_use.iter().filter_map(|name| settings.scorer(name)).cloned().collect();
        let statistics = noise((KNOWN_FRAMES, network.statistics_lengths().iter().sum()));
        let texts = scorers.iter().flat_map(|scorer| scorer.texts());
        let known = KnownPoints {
            points: features.view(),
            patches: patches.as_ref().map(|patches| patches.view()),
            statistics: statistics.view(),
            faulty: &FaultyFrames { statistics: statistics.clone(), ..FaultyFrames::default() },
            texts: &texts.zip(features.outer_iter().map(|row| row.to_owned())).collect(),
        };
        let stages = Stages::fit(&Device::Cpu, 0, &scorers, known)?;
        let graph = network.scoring_graph(&stages, &settings.in_use, self.batch)?;
        Ok((graph.with_precision(self.precision, &mut network.variables), network.variables))
    }

    fn noise(&self) -> Vec<u8> {
        let mut frames = vec![0; self.format.shape(self.batch).size()];
        ChaCha8Rng::seed_from_u64(0).fill_bytes(&mut frames);
        frames
    }
}
