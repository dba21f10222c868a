//! The training loop of a network.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::events::Reporter;
use super::held_out::fingerprints;
use super::{Event, Network, Progress, Settings};
use crate::data::{Batch, Frames, Prepared, with_batches};
use crate::graph::{Feed, LossScale, Precision};
use crate::{Device, Error, Result};

/// The memory for prepared frames. Those beyond it are decoded again in each epoch.
const CACHE_BYTES: usize = 1 << 30;
/// The steps that the host's reading of the losses trails by, so that the device never waits for
/// it. The number is fixed, so that what the host does about them repeats from run to run.
pub(crate) const LAG: usize = 2;

/// The epochs that a network is to be trained for.
pub(super) struct Epochs<'a> {
    pub device: &'a Device,
    pub settings: &'a Settings,
    pub frames: &'a dyn Frames,
    /// The classes that a classifier learns. Other networks have none.
    pub classes: &'a [String],
    /// For the order of the frames, and for weights that are drawn again.
    pub random: [ChaCha8Rng; 2],
}

/// What a network was trained on.
#[derive(Default)]
pub(super) struct Seen {
    pub steps: usize,
    /// The indices of the frames that could be read.
    pub frames: BTreeSet<usize>,
    pub fingerprints: BTreeSet<u32>,
}

impl Epochs<'_> {
    pub fn run(self, network: &mut Network, reporter: &mut Reporter) -> Result<Seen> {
        let Self { device, settings, frames, classes, random: [order, mut redraws] } = self;
        let batch = settings.batch.min(frames.count());
        let (step, variables) = network.training_step(settings, batch)?;
        let mut program = device.compile(&step.graph, &variables)?;
        drop(variables);

        let epoch_steps = frames.count().div_ceil(batch);
        let mut seen = Seen { steps: settings.epochs * epoch_steps, ..Seen::default() };
        let cache = if settings.epochs > 1 { CACHE_BYTES } else { 0 };
        let prepared = Prepared::new(frames, settings.format, cache);
        with_batches(shuffled(&prepared, batch, settings.epochs, order), |batches| {
            let (steps, mut redrawn_before) = (seen.steps, 0);
            let (mut skipped, mut skipped_in_a_row) = (0, 0);
            // In mixed precision, an overflow is how the loss's scale finds its level.
            let hopeless = match settings.precision {
                Precision::F32 => 1,
                Precision::Mixed => LossScale::HOPELESS_SKIPS.min(steps),
            };
            for turn in 0..steps + LAG {
                if let Ok(mut next) = batches.recv() {
                    let indices = next.readable(|error| reporter.left_out(error))?;
                    if indices.len() < batch {
                        return Err(nothing_to_fit(frames));
                    }
                    let labels = one_hot(frames, classes, &indices);
                    let feeds = [Feed::Bytes(&next.bytes), Feed::Floats(&labels)];
                    program.submit(&feeds[..if classes.is_empty() { 1 } else { 2 }])?;
                    if turn < epoch_steps {
                        seen.frames.extend(indices);
                        seen.fingerprints.extend(fingerprints(&next.bytes, settings.format));
                    }
                }
                let Some(finished) = turn.checked_sub(LAG) else { continue };
                let outputs =
                    program.receive()?.expect("a step is submitted before it is received");
                let diverged = |what| Error::Diverged { what, step: finished + 1 };
                let losses = step.losses(&outputs).map_err(diverged)?;
                let skip = usize::from(step.was_skipped(&outputs));
                (skipped, skipped_in_a_row) = (skipped + skip, skip * (skipped_in_a_row + 1));
                if skipped_in_a_row == hopeless {
                    return Err(diverged("a gradient".into()));
                }
                // Steps that were under way at a redraw still show the old loss, and a redraw after
                // the last would leave the model a discriminator that has learned nothing.
                let fresh = finished >= redrawn_before && turn + 1 < steps;
                let redraw = network.parameters_to_redraw(&losses).filter(|_| fresh);
                reporter.report(Event::Step(Progress {
                    step: finished + 1,
                    steps,
                    epoch_steps,
                    losses,
                }))?;

                if let Some(parameters) = redraw {
                    network.variables.draw(&parameters, &mut redraws);
                    for parameter in parameters {
                        program.write(parameter, network.variables[parameter].view())?;
                    }
                    redrawn_before = turn + 1;
                    reporter.report(Event::CriticRedrawn)?;
                }
            }
            if skipped > 0 { reporter.report(Event::Skipped(skipped)) } else { Ok(()) }
        })?;
        program.store(&mut network.variables)?;
        Ok(seen)
    }
}

pub(super) fn nothing_to_fit(frames: &dyn Frames) -> Error {
    let problem = format!("there are no readable frames to train on in {}", frames.origin());
    Error::invalid(problem, "give known frames that are not copies of those that calibrate")
}

fn one_hot(frames: &dyn Frames, classes: &[String], indices: &[usize]) -> Vec<f32> {
    let row = |&index: &usize| {
        let own = frames.class(index);
        classes.iter().map(move |class| f32::from(Some(class) == own.as_ref()))
    };
    indices.iter().flat_map(row).collect()
}

/// Every epoch's batches. An epoch's last batch is filled from the start of its order, so that
/// each frame is seen and the shapes stay fixed. A batch is short only if no frame can be read.
fn shuffled(
    prepared: &Prepared,
    batch: usize,
    epochs: usize,
    mut random: ChaCha8Rng,
) -> impl Iterator<Item = Batch> + Send {
    let frames = prepared.count();
    (0..epochs).flat_map(move |_| {
        let mut order: Vec<_> = (0..frames).collect();
        order.shuffle(&mut random);
        let mut order = order.into_iter().cycle();
        (0..frames.div_ceil(batch)).map(move |_| {
            let mut filled = Batch::default();
            while filled.frames < batch {
                // A lap of the whole order that adds no frame shows that none can be read.
                if prepared.fill(&mut filled, &mut order.by_ref().take(frames), batch) == 0 {
                    break;
                }
            }
            filled
        })
    })
}
