//! The training loop of a network.

use std::collections::{BTreeSet, VecDeque};
use std::sync::mpsc::Receiver;

use ndarray::Array4;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::checkpoint::Saver;
use super::events::Reporter;
use super::held_out::fingerprints;
use super::order::shuffled;
use super::step_size::{vet_training, with_advice};
use super::{Event, Network, Progress, Settings};
use crate::data::{Batch, Frames, Prepared, with_batches};
use crate::graph::{Feed, LossScale, Precision, Variables};
use crate::models::Step;
use crate::{Device, Error, Program, Result};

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
    pub saver: Option<Saver<'a>>,
}

/// How far a run has come: all of its state but the variables.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Course {
    /// The steps that have been submitted.
    pub turn: usize,
    /// The indices of the frames that could be read, and their fingerprints.
    pub frames: BTreeSet<usize>,
    pub fingerprints: BTreeSet<u32>,
    /// The frames that this epoch has taken from its order, the unreadable included.
    taken: usize,
    /// The bits of the outputs that a checkpoint had to receive before their turn.
    early: VecDeque<Vec<u32>>,
    redrawn_before: usize,
    redraws_position: u64,
    skipped: usize,
    skipped_in_a_row: usize,
}

struct Run<'a, 'r> {
    epochs: Epochs<'a>,
    network: &'a mut Network,
    reporter: &'a mut Reporter<'r>,
    step: Step,
    program: Program,
    /// The network's and the optimiser's, as of the last checkpoint.
    variables: Variables,
    course: Course,
    batch: usize,
    epoch_steps: usize,
    steps: usize,
}

impl<'a> Epochs<'a> {
    pub fn run(mut self, network: &'a mut Network, reporter: &'a mut Reporter) -> Result<Course> {
        let Self { device, settings, frames, classes, .. } = self;
        let batch = settings.batch.min(frames.count());
        let (step, mut variables) = network.training_step(settings, batch)?;
        let restored = self.saver.as_ref().map(|saver| saver.restore(&mut variables, reporter));
        let course = restored.transpose()?.unwrap_or_default();
        self.random[1].set_word_pos(course.redraws_position.into());
        let in_batches = &Settings { batch, ..*settings };
        let program = vet_training(device, &step.graph, in_batches, classes.len())
            .and_then(|()| device.compile(&step.graph, &variables))
            .map_err(|error| with_advice(error, device, in_batches, classes.len()))?;

        let cache = if settings.epochs > 1 {
            crate::memory::spare(program.peak_bytes(), CACHE_BYTES)
        } else {
            0
        };
        let prepared = Prepared::new(frames, settings.format, cache);
        let from = [course.turn, course.taken];
        let batches = shuffled(&prepared, batch, settings.epochs, self.random[0].clone(), from);
        let epoch_steps = frames.count().div_ceil(batch);
        let steps = settings.epochs * epoch_steps;
        let mut run = Run {
            epochs: self,
            network,
            reporter,
            step,
            program,
            variables,
            course,
            batch,
            epoch_steps,
            steps,
        };
        with_batches(batches, |batches| run.all(batches))?;
        run.program.store(&mut run.network.variables)?;
        Ok(run.course)
    }
}

impl Run<'_, '_> {
    fn all(&mut self, batches: Receiver<Batch>) -> Result<()> {
        for batch in batches {
            self.submit(batch)?;
            if self.course.turn > LAG {
                self.finish(self.course.turn - LAG)?;
            }
            self.save_if_due()?;
        }
        (self.steps.saturating_sub(LAG) + 1..=self.steps).try_for_each(|step| self.finish(step))?;
        match self.course.skipped {
            0 => Ok(()),
            skipped => self.reporter.report(Event::Skipped(skipped)),
        }
    }

    fn submit(&mut self, mut batch: Batch) -> Result<()> {
        let (Epochs { frames, classes, settings, .. }, course) = (&self.epochs, &mut self.course);
        course.turn += 1;
        course.taken = if course.turn.is_multiple_of(self.epoch_steps) {
            0
        } else {
            course.taken + batch.tried.len()
        };
        let indices = batch.readable(|error| self.reporter.left_out(error))?;
        if indices.len() < self.batch {
            return Err(nothing_to_fit(*frames));
        }
        let labels = one_hot(*frames, classes, &indices);
        let feeds = [Feed::Bytes(&batch.bytes), Feed::Floats(&labels)];
        self.program.submit(&feeds[..if classes.is_empty() { 1 } else { 2 }])?;
        if course.turn <= self.epoch_steps {
            course.frames.extend(indices);
            course.fingerprints.extend(fingerprints(&batch.bytes, settings.format));
        }
        Ok(())
    }

    /// Acts on the outputs of a step, counted from one.
    fn finish(&mut self, step: usize) -> Result<()> {
        let (steps, epoch_steps, course) = (self.steps, self.epoch_steps, &mut self.course);
        let outputs = match course.early.pop_front() {
            Some(bits) => {
                bits.into_iter().map(|it| Array4::from_elem([1; 4], f32::from_bits(it))).collect()
            }
            None => self.program.receive()?.expect("a step is submitted before it is received"),
        };
        let diverged = |what| Error::Diverged { what, step };
        let losses = self.step.losses(&outputs).map_err(diverged)?;
        let skip = usize::from(self.step.was_skipped(&outputs));
        course.skipped += skip;
        course.skipped_in_a_row = skip * (course.skipped_in_a_row + 1);
        // In mixed precision, an overflow is how the loss's scale finds its level.
        let hopeless = match self.epochs.settings.precision {
            Precision::F32 => 1,
            Precision::Mixed => LossScale::HOPELESS_SKIPS.min(steps),
        };
        if course.skipped_in_a_row == hopeless {
            return Err(diverged("a gradient".into()));
        }
        // Steps that were under way at a redraw still show the old loss, and a redraw after the last
        // would leave the model a discriminator that has learned nothing.
        let fresh = step > course.redrawn_before && course.turn < steps;
        let redraw = self.network.parameters_to_redraw(&losses).filter(|_| fresh);
        self.reporter.report(Event::Step(Progress { step, steps, epoch_steps, losses }))?;

        let Some(parameters) = redraw else { return Ok(()) };
        self.variables.draw(&parameters, &mut self.epochs.random[1]);
        for parameter in parameters {
            self.program.write(parameter, self.variables[parameter].view())?;
        }
        course.redrawn_before = course.turn;
        course.redraws_position = self.epochs.random[1].get_word_pos() as u64;
        self.reporter.report(Event::CriticRedrawn)
    }

    /// Waits for the steps under way, and keeps their outputs for their usual turn. So when a run
    /// saves has no effect on what it computes.
    fn save_if_due(&mut self) -> Result<()> {
        let end = self.course.turn == self.steps;
        let Some(saver) = self.epochs.saver.as_mut().filter(|it| it.is_due(end)) else {
            return Ok(());
        };
        while let Some(outputs) = self.program.receive()? {
            self.course
                .early
                .push_back(outputs.iter().map(|output| output[[0; 4]].to_bits()).collect());
        }
        self.program.store(&mut self.variables)?;
        // A run that is about to be found diverged leaves its last sound checkpoint.
        if self.variables.all().all(|it| self.variables[it].iter().all(|value| value.is_finite())) {
            saver.save(&self.course, &self.variables, self.reporter)?;
        }
        Ok(())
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
