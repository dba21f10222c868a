//! Where a run's time goes, beside the most that the device can do.

use serde::Serialize;

use super::Bench;
use crate::graph::{Feed, Init, Role, Trace, Variables};
use crate::{Device, Result, Timing, gpu};

const RUNS: usize = 3;
/// About half a millisecond of the fastest GPU's time.
const ARITHMETIC_FLOPS: f64 = 3e10;

/// The parts of one run.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// What the device can do.
    pub ceilings: Ceilings,
    /// On a GPU, the host's time to encode a run.
    pub encode_seconds: Option<f64>,
    /// Each part's shortest time in three runs, in the order that they run.
    pub parts: Vec<Timing>,
}

/// The most that a device was measured to do, in `f32`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ceilings {
    /// Billions of operations a second: of a kernel that only multiplies and adds, or on the CPU
    /// of a large matrix product.
    pub gflops: f64,
    /// Billions of bytes read and written a second, in copying 120 MiB.
    pub gigabytes: f64,
}

impl Bench {
    /// Times each part of a run.
    pub fn profile(&self, device: &Device) -> Result<Profile> {
        let ((graph, variables), frames) = (self.graph()?, self.noise());
        let mut program = device.compile(&graph, &variables)?;
        let parts = fastest(|| program.profile(&[Feed::Bytes(&frames)]))?;
        let encoding = |program: &gpu::Program| (0..RUNS).map(|_| program.time_to_encode()).min();
        let encode_seconds = program.on_gpu().and_then(encoding).map(|time| time.as_secs_f64());
        Ok(Profile { ceilings: Ceilings::measure(device)?, encode_seconds, parts })
    }
}

impl Ceilings {
    /// Measures a device.
    pub fn measure(device: &Device) -> Result<Self> {
        let mut variables = Variables::new();
        let [large, square] = [[1, 1, 30 << 14, 64], [2048, 1, 1, 2048]]
            .map(|shape| variables.declare("ones", shape, Role::Statistic, Init::Constant(1.0)));
        let time = |variable, multiply: bool| {
            let trace = Trace::new(&variables);
            let x = trace.variable(variable);
            let graph = trace.finish(&[if multiply { x.times_transposed(x) } else { 2.0 * x }])?;
            let mut program = device.compile(&graph, &variables)?;
            fastest(|| program.profile(&[]))
        };
        let arithmetic = match device.current_gpu() {
            None => time(square, true)?,
            Some(gpu) => {
                let mut program = gpu::Program::arithmetic(&gpu, ARITHMETIC_FLOPS)?;
                fastest(|| program.profile(&[]))?
            }
        };
        Ok(Self {
            gflops: billions_a_second(&arithmetic, |part| part.flops),
            gigabytes: billions_a_second(&time(large, false)?, |part| part.bytes as f64),
        })
    }
}

fn fastest(mut profile: impl FnMut() -> Result<Vec<Timing>>) -> Result<Vec<Timing>> {
    let mut parts = profile()?;
    for _ in 1..RUNS {
        for (part, again) in parts.iter_mut().zip(profile()?) {
            part.seconds = part.seconds.min(again.seconds);
        }
    }
    Ok(parts)
}

fn billions_a_second(parts: &[Timing], amount: impl Fn(&Timing) -> f64) -> f64 {
    parts.iter().map(amount).sum::<f64>() / parts.iter().map(|part| part.seconds).sum::<f64>() / 1e9
}
