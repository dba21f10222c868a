//! Times the workloads that the peers in `benches/peers/` time too.

use std::fmt;
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::data::{Format, Size};
use crate::detector::{Network, Stages};
use crate::graph::Feed;
use crate::{Device, Method, Result, Settings};

/// Runs that are not timed. A driver may compile in the first, and caches settle in the second.
const WARM_UP: usize = 2;
const FEWEST_RUNS: usize = 5;
const SHORTEST_TIMING: Duration = Duration::from_secs(2);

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
}

impl Workload {
    /// Every workload.
    pub const ALL: [Self; 3] = [Self::GanomalyTrain, Self::GanomalyScore, Self::ConvaeTrain];

    /// The size and batch that its paper uses, or that the peers are compared at.
    pub fn usual_shape(self) -> (Size, usize) {
        match self {
            Self::GanomalyTrain | Self::GanomalyScore => (Size::new(32, 32), 64),
            Self::ConvaeTrain => (Size::new(640, 400), 8),
        }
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
    /// Where.
    pub device: String,
    /// The frames' size, as `WxH`.
    pub size: String,
    /// The frames in a run.
    pub batch: usize,
    /// The median wall-clock time of a run, from uploading its frames to holding its results.
    pub median_ms: f64,
    /// The convolutions' floating-point operations in a second, in billions.
    pub gflops: f64,
    /// The memory in tensors.
    pub peak_bytes: u64,
    /// The time to build the program and finish its first run.
    pub first_run_ms: f64,
    /// The runs behind the median.
    pub runs: usize,
}

/// Times a workload on seeded random colour frames.
pub fn measure(
    device: &Device,
    workload: Workload,
    size: Size,
    batch: usize,
) -> Result<Measurement> {
    let method = if workload == Workload::ConvaeTrain { Method::Convae } else { Method::Ganomaly };
    let settings =
        Settings { format: Format { size, grey: false }, batch, ..Settings::new(method) };
    settings.check()?;
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let network = Network::drawn(&settings, 0, &mut random)?;
    let (graph, variables) = if workload == Workload::GanomalyScore {
        let stages = Stages::new(network);
        (stages.scoring_graph(&[settings.scorer], batch)?, stages.network.variables)
    } else {
        network.training_step(&settings, batch).map(|(step, variables)| (step.graph, variables))?
    };

    let start = Instant::now();
    let mut program = device.compile(&graph, &variables)?;
    let building = start.elapsed();
    let mut frames = vec![0; settings.format.shape(batch).size()];
    let mut times = Vec::new();
    while times.len() < WARM_UP + FEWEST_RUNS
        || times[WARM_UP..].iter().sum::<Duration>() < SHORTEST_TIMING
    {
        random.fill_bytes(&mut frames);
        let start = Instant::now();
        program.run(&[Feed::Bytes(&frames)])?;
        times.push(start.elapsed());
    }
    let mut steady = times.split_off(WARM_UP);
    steady.sort();
    let median = steady[steady.len() / 2].as_secs_f64();
    Ok(Measurement {
        workload,
        device: device.to_string(),
        size: size.to_string(),
        batch,
        median_ms: 1e3 * median,
        gflops: graph.flops() / median / 1e9,
        peak_bytes: program.peak_bytes(),
        first_run_ms: 1e3 * (building + times[0]).as_secs_f64(),
        runs: steady.len(),
    })
}
