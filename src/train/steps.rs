//! The training loop of a network.

use std::sync::mpsc::Receiver;

use ndarray::Array4;
use rand_chacha::ChaCha8Rng;

use super::checkpoint::{Saver, TrainState};
use super::events::{Event, Progress, Reporter};
use super::feature_bank::nothing_to_fit;
use super::order::shuffled;
use super::step_size::{vet_training, with_advice};
use crate::data::{Batch, Frames, Prepared, fingerprint, with_batches};
use crate::detector::Network;
use crate::graph::{Feed, LossScale, Precision, Variables};
use crate::pipeline::{Schedule, Step};
use crate::{Device, Error, Program, Result};

/// The memory for prepared frames. Those beyond it are decoded again in each epoch.
const CACHE_BYTES: usize = 1 << 30;
/// The steps that the host's reading of the losses trails by, so that the device never waits for
/// it. The number is fixed, so that what the host does about them repeats from run to run.
pub(crate) const LAG: usize = 2;

/// The epochs that a network is to be trained for.
pub(super) struct Epochs<'a> {
    pub device: &'a Device,
    pub frames: &'a dyn Frames,
    /// For the order of the frames, and for weights that are initialised again.
    pub random: [ChaCha8Rng; 2],
    pub saver: Option<Saver<'a>>,
}

struct Run<'a, 'r> {
    epochs: Epochs<'a>,
    network: &'a mut Network,
    reporter: &'a mut Reporter<'r>,
    schedule: Schedule,
    step: Step,
    program: Program,
    /// The network's and the optimiser's, as of the last checkpoint.
    variables: Variables,
    state: TrainState,
    batch: usize,
    epoch_steps: usize,
    steps: usize,
}

impl<'a> Epochs<'a> {
    pub fn run(
        mut self,
        network: &'a mut Network,
        reporter: &'a mut Reporter,
    ) -> Result<TrainState> {
        let Self { device, frames, .. } = self;
        let schedule =
            network.settings.schedule.expect("only a network with a schedule is trained");
        let batch = schedule.batch.min(frames.count());
        let (step, mut variables) = network.training_step(batch)?;
        let restored = self.saver.as_ref().map(|saver| saver.restore(&mut variables, reporter));
        let state = restored.transpose()?.unwrap_or_default();
        self.random[1].set_word_pos(state.random_position.into());
        let (settings, classes) = (
            network.settings.clone().with_schedule(|it| it.batch = batch),
            &network.history.classes,
        );
        let program = vet_training(device, &step.graph, &settings, classes)
            .and_then(|()| device.compile(&step.graph, &variables))
            .map_err(|error| with_advice(error, device, &settings, classes))?;

        let cache = if schedule.epochs > 1 {
            crate::memory::spare(program.peak_bytes(), CACHE_BYTES)
        } else {
            0
        };
        let prepared = Prepared::new(frames, settings.format, cache);
        let from = [state.steps_submitted, state.epoch_cursor];
        let batches = shuffled(&prepared, batch, schedule.epochs, self.random[0].clone(), from);
        let epoch_steps = frames.count().div_ceil(batch);
        let steps = schedule.epochs * epoch_steps;
        let mut run = Run {
            epochs: self,
            network,
            reporter,
            schedule,
            step,
            program,
            variables,
            state,
            batch,
            epoch_steps,
            steps,
        };
        with_batches(batches, |batches| run.all(batches))?;
        run.program.store(&mut run.network.variables)?;
        Ok(run.state)
    }
}

impl Run<'_, '_> {
    fn all(&mut self, batches: Receiver<Batch>) -> Result<()> {
        for batch in batches {
            self.submit(batch)?;
            if self.state.steps_submitted > LAG {
                self.finish(self.state.steps_submitted - LAG)?;
            }
            self.save_if_due()?;
        }
        (self.steps.saturating_sub(LAG) + 1..=self.steps).try_for_each(|step| self.finish(step))?;
        match self.state.skipped {
            0 => Ok(()),
            skipped => self.reporter.report(Event::Skipped(skipped)),
        }
    }

    fn submit(&mut self, mut batch: Batch) -> Result<()> {
        let (frames, classes, state) =
            (&self.epochs.frames, &self.network.history.classes, &mut self.state);
        state.steps_submitted += 1;
        state.epoch_cursor = if state.steps_submitted.is_multiple_of(self.epoch_steps) {
            0
        } else {
            state.epoch_cursor + batch.tried.len()
        };
        let indices = batch.readable(|error| self.reporter.left_out(error))?;
        if indices.len() < self.batch {
            return Err(nothing_to_fit(*frames));
        }
        let labels = one_hot(*frames, classes, &indices);
        let feeds = [Feed::Bytes(&batch.bytes), Feed::Floats(&labels)];
        self.program.submit(&feeds[..if classes.is_empty() { 1 } else { 2 }])?;
        if state.steps_submitted <= self.epoch_steps {
            state.frames.extend(indices);
            state
                .fingerprints
                .extend(batch.bytes.chunks(batch.bytes.len() / self.batch).map(fingerprint));
        }
        Ok(())
    }

    /// Acts on the outputs of a step, counted from one.
    fn finish(&mut self, step: usize) -> Result<()> {
        let (steps, epoch_steps, state) = (self.steps, self.epoch_steps, &mut self.state);
        let outputs = match state.buffered_losses.pop_front() {
            Some(bits) => {
                bits.into_iter().map(|it| Array4::from_elem([1; 4], f32::from_bits(it))).collect()
            }
            None => self.program.receive()?.expect("a step is submitted before it is received"),
        };
        let diverged = |what| Error::Diverged { what, step };
        let losses = self.step.losses(&outputs).map_err(diverged)?;
        let skip = usize::from(self.step.was_skipped(&outputs));
        state.skipped += skip;
        state.skipped_in_a_row = skip * (state.skipped_in_a_row + 1);
        // In mixed precision, an overflow is how the loss's scale finds its level.
        let hopeless = match self.schedule.precision {
            Precision::F32 => 1,
            Precision::Mixed => LossScale::HOPELESS_SKIPS.min(steps),
        };
        if state.skipped_in_a_row == hopeless {
            return Err(diverged("a gradient".into()));
        }
        // Steps that were under way at the last initialisation still show the old loss, and one after
        // the last step would leave the model with layers that have learned nothing.
        let fresh = step > state.reinitialized_before && state.steps_submitted < steps;
        let stale = self.network.extractor.parameters_to_reinitialize(&losses).filter(|_| fresh);
        self.reporter.report(Event::Step(Progress { step, steps, epoch_steps, losses }))?;

        let Some(parameters) = stale else { return Ok(()) };
        self.variables.draw(&parameters, &mut self.epochs.random[1]);
        for parameter in parameters {
            self.program.write(parameter, self.variables[parameter].view())?;
        }
        state.reinitialized_before = state.steps_submitted;
        state.random_position = self.epochs.random[1].get_word_pos() as u64;
        self.reporter.report(Event::CriticRedrawn)
    }

    /// Waits for the steps under way, and keeps their outputs for their usual step. So when a run
    /// saves has no effect on what it computes.
    fn save_if_due(&mut self) -> Result<()> {
        let steps = self.state.steps_submitted;
        let end = steps == self.steps;
        let Some(saver) = self.epochs.saver.as_mut().filter(|it| it.is_due(steps, end)) else {
            return Ok(());
        };
        while let Some(outputs) = self.program.receive()? {
            self.state
                .buffered_losses
                .push_back(outputs.iter().map(|output| output[[0; 4]].to_bits()).collect());
        }
        self.program.store(&mut self.variables)?;
        // A run that is about to be found diverged leaves its last sound checkpoint.
        if self.variables.all().all(|it| self.variables[it].iter().all(|value| value.is_finite())) {
            saver.save(&self.state, &self.variables, self.reporter)?;
        }
        Ok(())
    }
}

fn one_hot(frames: &dyn Frames, classes: &[String], indices: &[usize]) -> Vec<f32> {
    let row = |&index: &usize| {
        let own = frames.class(index);
        classes.iter().map(move |class| f32::from(Some(class) == own.as_ref()))
    };
    indices.iter().flat_map(row).collect()
}
