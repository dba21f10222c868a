//! From known frames to a calibrated detector.

use std::collections::{BTreeMap, HashSet};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::scoring::{Inference, batch_for, finite};
use super::{Detector, Provenance, Settings};
use crate::data::{Batch, Frames, Prepared, Subset, with_batches};
use crate::graph::{Feed, Variables};
use crate::models::ganomaly::{Ganomaly, Losses, Scorer};
use crate::stats::{Calibration, hold_out};
use crate::{Device, Error, Program, Result};

/// The memory for prepared frames. Those beyond it are decoded again in each epoch.
const CACHE_BYTES: usize = 1 << 30;
/// The steps that the host's reading of the losses trails by, so that the device never waits for
/// it. The number is fixed, so that what the host does about them repeats from run to run.
const LAG: usize = 2;
/// Below this loss the discriminator has won outright, and its weights are drawn again.
const CRITIC_HAS_WON: f32 = 1e-5;

/// Something that happens during training.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A step has finished.
    Step(Progress),
    /// A frame cannot be read. It is left out, unless the observer returns an error.
    Unreadable(Error),
    /// The discriminator's loss all but vanished, so its weights were drawn again.
    CriticRedrawn,
    /// The steps are over, and this many held-out frames are about to be scored.
    Calibrating(usize),
}

/// How far training has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The steps finished.
    pub step: usize,
    /// The steps in all.
    pub steps: usize,
    /// The steps in an epoch.
    pub epoch_steps: usize,
    /// The last step's losses.
    pub losses: Losses,
}

type Observer<'a> = Box<dyn FnMut(Event) -> Result<()> + 'a>;

/// A training run, with more control than [`Detector::train`].
pub struct Training<'a> {
    device: &'a Device,
    settings: Settings,
    calibration: Option<&'a dyn Frames>,
    observer: Observer<'a>,
}

impl<'a> Training<'a> {
    /// A run that holds out its own calibration frames, and fails on an unreadable frame.
    pub fn new(device: &'a Device, settings: &Settings) -> Self {
        let observer = Box::new(|event| match event {
            Event::Unreadable(error) => Err(error),
            _ => Ok(()),
        });
        Self { device, settings: *settings, calibration: None, observer }
    }

    /// Calibrates on these known frames, which must not be among those trained on.
    pub fn calibrate_on(self, frames: &'a dyn Frames) -> Self {
        Self { calibration: Some(frames), ..self }
    }

    /// Reports each [`Event`]. An error from `observer` stops the run.
    pub fn observe(self, observer: impl FnMut(Event) -> Result<()> + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Trains and calibrates. The same frames, settings and device give the same bits.
    pub fn run(mut self, frames: &dyn Frames) -> Result<Detector> {
        self.settings.check()?;
        let split;
        let (fitted, held_out): (&dyn Frames, &dyn Frames) = match self.calibration {
            Some(held_out) => (frames, held_out),
            None => {
                let runs = hold_out(frames.count(), self.frames_needed());
                split = Subset::split(frames, &runs.ok_or_else(|| self.too_few_to_split(frames))?);
                (&split[1], &split[0])
            }
        };
        self.probe(held_out)?;

        let (model, mut variables) = self.settings.declare();
        let provenance = self.fit(&model, &mut variables, fitted)?;
        (self.observer)(Event::Calibrating(held_out.count()))?;
        let calibrations = self.calibrate(&model, &variables, held_out)?;
        Ok(Detector { settings: self.settings, provenance, model, variables, calibrations })
    }

    fn fit(
        &mut self,
        model: &Ganomaly,
        variables: &mut Variables,
        frames: &dyn Frames,
    ) -> Result<Provenance> {
        let Settings { format, epochs, loss_weights, learning_rate, seed, .. } = self.settings;
        let batch = self.settings.batch.min(frames.count());
        if batch == 0 {
            return Err(nothing_to_fit(frames));
        }
        let [mut weights_random, order_random] = [0, 1].map(|stream| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(stream);
            random
        });
        variables.draw(&variables.parameters(""), &mut weights_random);
        let mut with_optimizer = variables.clone();
        let graph = model.training_step(&mut with_optimizer, batch, loss_weights, learning_rate)?;
        let mut program = self.device.compile(&graph, &with_optimizer)?;
        drop(with_optimizer);

        let epoch_steps = frames.count().div_ceil(batch);
        let (steps, mut unreadable) = (epochs * epoch_steps, HashSet::new());
        let prepared = Prepared::new(frames, format, if epochs > 1 { CACHE_BYTES } else { 0 });
        let batches = shuffled(&prepared, frames.count(), batch, epochs, order_random);
        with_batches(batches, |batches| {
            let mut redrawn_before = 0;
            for turn in 0..steps + LAG {
                if let Ok(Batch { bytes, frames: read, tried }) = batches.recv() {
                    for (index, error) in tried {
                        if let Some(error) = error.filter(|_| unreadable.insert(index)) {
                            (self.observer)(Event::Unreadable(error))?;
                        }
                    }
                    if read < batch {
                        return Err(nothing_to_fit(frames));
                    }
                    program.submit(&[Feed::Bytes(&bytes)])?;
                }
                let Some(finished) = turn.checked_sub(LAG) else { continue };
                let (step, losses) = (finished + 1, receive_losses(&mut program, finished + 1)?);
                (self.observer)(Event::Step(Progress { step, steps, epoch_steps, losses }))?;

                // Steps that were under way at a redraw still show the old loss, and a redraw in
                // the last steps would leave the model a discriminator that has learned nothing.
                let fresh = finished >= redrawn_before && turn + 1 < steps;
                if fresh && losses.discriminator < CRITIC_HAS_WON {
                    variables.draw(model.critic_parameters(), &mut weights_random);
                    for &parameter in model.critic_parameters() {
                        program.write(parameter, variables[parameter].view())?;
                    }
                    redrawn_before = turn + 1;
                    (self.observer)(Event::CriticRedrawn)?;
                }
            }
            Ok(())
        })?;

        for variable in variables.all() {
            variables.values_mut(variable).assign(&program.read(variable)?);
        }
        Ok(Provenance {
            version: env!("CARGO_PKG_VERSION").into(),
            device: self.device.to_string(),
            fitted_frames: frames.count() - unreadable.len(),
            steps,
        })
    }

    /// Makes sure, before the long work, that enough of the held-out frames can be read.
    fn probe(&mut self, held_out: &dyn Frames) -> Result<()> {
        let prepared = Prepared::new(held_out, self.settings.format, 0);
        let (mut order, mut readable, mut errors) = (0..held_out.count(), 0, Vec::new());
        while readable < self.frames_needed() && !order.is_empty() {
            let batch = prepared.batch(&mut order, self.frames_needed().min(32));
            readable += batch.frames;
            errors.extend(batch.tried.into_iter().filter_map(|(_, error)| error));
        }
        if readable < self.frames_needed() {
            errors.into_iter().try_for_each(|error| (self.observer)(Event::Unreadable(error)))?;
        }
        self.require_enough(readable, held_out)
    }

    fn calibrate(
        &mut self,
        model: &Ganomaly,
        variables: &Variables,
        held_out: &dyn Frames,
    ) -> Result<BTreeMap<Scorer, Calibration>> {
        let format = self.settings.format;
        let batch = batch_for(format, held_out.count()).min(self.settings.batch);
        let graph = model.scoring(variables, batch, &Scorer::ALL)?;
        let mut scores = Scorer::ALL.map(|_| Vec::new());
        let mut pass = Inference::new(self.device, &graph, variables, format, batch)?;
        pass.stream(held_out, |_, outputs| match outputs {
            Ok(outputs) => scores.iter_mut().zip(outputs).try_for_each(|(scores, output)| {
                finite(output.sum()).map(|score| scores.push(score))
            }),
            Err(error) => (self.observer)(Event::Unreadable(error)),
        })?;
        self.require_enough(scores[0].len(), held_out)?;
        Ok(Scorer::ALL.into_iter().zip(scores.map(Calibration::new)).collect())
    }

    fn frames_needed(&self) -> usize {
        Calibration::frames_needed(self.settings.false_alarm_rate)
    }

    fn require_enough(&self, readable: usize, held_out: &dyn Frames) -> Result<()> {
        let needed = self.frames_needed();
        if readable >= needed {
            return Ok(());
        }
        Err(self.too_few(
            format!("{readable} readable held-out frames in {}", held_out.origin()),
            format!("it takes {needed}: add frames, or raise --false-alarm-rate"),
        ))
    }

    fn too_few_to_split(&self, frames: &dyn Frames) -> Error {
        let enough = (frames.count()..).find(|&it| hold_out(it, self.frames_needed()).is_some());
        self.too_few(
            format!("{} frames in {}", frames.count(), frames.origin()),
            format!(
                "it takes {}: add frames, raise --false-alarm-rate, or give --calibrate",
                enough.expect("some number of frames is enough"),
            ),
        )
    }

    fn too_few(&self, frames: String, remedy: String) -> Error {
        let percent = (100.0 * self.settings.false_alarm_rate) as f32;
        let problem = format!("{frames} are too few to calibrate a {percent}% false-alarm rate");
        Error::invalid(problem, remedy)
    }
}

fn nothing_to_fit(frames: &dyn Frames) -> Error {
    let problem = format!("there are no readable frames to train on in {}", frames.origin());
    Error::invalid(problem, "give some known frames")
}

fn receive_losses(program: &mut Program, step: usize) -> Result<Losses> {
    let outputs = program.receive()?.expect("each step is submitted before it is received");
    Losses::read(&outputs).map_err(|what| Error::Diverged { what: what.into(), step })
}

/// Every epoch's batches. An epoch's last batch is filled from the start of its order, so that
/// each frame is seen and the shapes stay fixed. A batch is short only if no frame can be read.
fn shuffled(
    prepared: &Prepared,
    frames: usize,
    batch: usize,
    epochs: usize,
    mut random: ChaCha8Rng,
) -> impl Iterator<Item = Batch> + Send {
    (0..epochs).flat_map(move |_| {
        let mut order: Vec<_> = (0..frames).collect();
        order.shuffle(&mut random);
        let mut order = order.into_iter().cycle();
        (0..frames.div_ceil(batch)).map(move |_| {
            let mut filled = Batch::default();
            // A lap of the whole order that adds no frame shows that none can be read.
            while filled.frames < batch
                && prepared.fill(&mut filled, &mut order.by_ref().take(frames), batch) > 0
            {
            }
            filled
        })
    })
}
