//! A training run, from its options to its detector.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::checkpoint::{Checkpoint, Saver};
use super::events::{Event, Reporter};
use super::feature_bank::nothing_to_fit;
use super::fitting::{Calibrated, Fitting};
use super::groups::{Groups, too_few};
use super::held_out::{Inventory, WithoutCopies};
use super::start::other_weights;
use super::steps::Epochs;
use crate::data::{Framed, Frames, Framing, Subset};
use crate::detector::{Network, Provenance, Record};
use crate::stats::Calibration;
use crate::{Cancel, Detector, Device, FORMAT_VERSION, Result, Settings, Weights};

/// The uses of the seed. Each has a stream of its own, so that none shifts another.
pub(super) enum Stream {
    Weights,
    Order,
    Reinitialization,
    Sample,
}

/// A training run, with more control than [`Detector::train`].
pub struct Training<'a> {
    pub(super) device: &'a Device,
    pub(super) settings: Settings,
    pub(super) calibration: Option<&'a dyn Frames>,
    framing: Option<Framing>,
    pub(super) start: Vec<Network>,
    strangest: usize,
    checkpoint: Option<Checkpoint>,
    checkpoint_steps: Option<NonZeroUsize>,
    pub(super) reporter: Reporter<'a>,
}

impl<'a> Training<'a> {
    /// A run from fresh or [pretrained](Weights::pretrained) weights that chooses its own calibration
    /// frames, and fails on an unreadable frame.
    pub fn new(device: &'a Device, settings: &Settings) -> Self {
        Self {
            device,
            settings: settings.clone(),
            calibration: None,
            framing: None,
            start: Vec::new(),
            strangest: 0,
            checkpoint: None,
            checkpoint_steps: None,
            reporter: Reporter::default(),
        }
    }

    /// Calibrates on these known frames, as a fixed camera needs. Any frame that equals one of them is
    /// not trained on.
    pub fn calibrate_on(self, frames: &'a dyn Frames) -> Self {
        Self { calibration: Some(frames), ..self }
    }

    /// Crops the frames, ignores parts of them, or sets their bit depth. Without this, starting weights
    /// give their crop and their mask. Frames that were [indexed](crate::data::Footage::indexed_with)
    /// bring their own framing.
    pub fn framing(self, framing: Framing) -> Self {
        Self { framing: Some(framing), ..self }
    }

    /// Starts from trained [`Weights`], or a detector's. Call it again for another network of an ensemble.
    ///
    /// With zero epochs, only PCA and the scorers are fitted again. Frames that a network was trained on
    /// are never used to calibrate.
    pub fn start_from(mut self, weights: impl Into<Weights>) -> Self {
        self.start.extend(weights.into().networks);
        self
    }

    /// Saves the state of each network's training as it goes, and goes on from any that it saved before.
    pub fn checkpoint(self, checkpoint: Checkpoint) -> Self {
        Self { checkpoint: Some(checkpoint), ..self }
    }

    /// Saves the checkpoint after every so many steps, and not by the clock.
    pub fn checkpoint_every(self, steps: NonZeroUsize) -> Self {
        Self { checkpoint_steps: Some(steps), ..self }
    }

    /// Ends with an [`Event::Strangest`] of this many frames.
    pub fn list_strangest(self, count: usize) -> Self {
        Self { strangest: count, ..self }
    }

    /// Reports each [`Event`]. An error from `observer` stops the run.
    pub fn observe(mut self, observer: impl FnMut(Event) -> Result<()> + 'a) -> Self {
        self.reporter.observer = Box::new(observer);
        self
    }

    /// Makes the run fail with [`Error::Cancelled`](crate::Error::Cancelled) at the next step or frame,
    /// once `cancel` is set.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.reporter.cancel = cancel.clone();
        self
    }

    /// Trains and calibrates. The same frames, settings and device give the same bits.
    pub fn run(mut self, frames: &dyn Frames) -> Result<Detector> {
        self.check(frames)?;
        let inherited = self.start.first().map(|start| start.framing.areas());
        let framing = match (self.framing.take(), frames.framing()) {
            (None, Some(own)) => own.clone(),
            (asked, _) => asked.or(inherited).unwrap_or_default().settled(frames)?,
        };
        let frames = &Framed::new(frames, &framing)?;
        self.report_plan(frames)?;
        let mut networks = Vec::new();
        for settings in self.settings.networks.clone() {
            networks.push(Network {
                framing: framing.clone(),
                ..self.starting_network(&settings, frames)?
            });
        }
        networks.iter_mut().try_for_each(|network| self.embed_texts(network))?;

        let is_pretrained = networks.iter().all(|network| network.settings.schedule.is_none());
        let Calibrated { scenes, colours, drives, .. } = match self.calibration {
            Some(given) => {
                self.with_given_frames(&mut networks, frames, &Framed::new(given, &framing)?)?
            }
            None if is_pretrained => {
                self.finish(&mut networks, None, |fitting| fitting.by_folds(frames))?
            }
            None => self.with_held_out_runs(&mut networks, frames)?,
        };
        let folders = shorten_paths(&mut networks, frames);
        let provenance = Provenance {
            version: env!("CARGO_PKG_VERSION").into(),
            device: self.device.to_string(),
        };
        let record = Record {
            format_version: FORMAT_VERSION,
            seed: self.settings.seed,
            provenance,
            scenes,
            colours,
            drives,
        };
        Ok(Detector { folders, ..Detector::new(networks, record, self.settings.false_alarm_rate)? })
    }

    /// Refuses what can be refused before any frame is read.
    fn check(&self, frames: &dyn Frames) -> Result<()> {
        let Settings { networks, false_alarm_rate: rate, .. } = &self.settings;
        self.settings.check()?;
        for schedule in networks.iter().filter(|it| it.trains()).flat_map(|it| it.schedule) {
            self.device.require(schedule.precision)?;
        }
        let is_wanted = |start: &&Network| {
            networks.iter().any(|it| it.method.name() == start.settings.method.name())
        };
        if let Some(start) =
            self.start.first().filter(|_| !self.start.iter().any(|it| is_wanted(&it)))
        {
            return Err(other_weights(&start.settings.describe(), &networks[0].describe()));
        }
        let (count, needed) = (frames.count(), 2 * Calibration::frames_needed(*rate).max(20));
        if self.calibration.is_none() && count < needed {
            let remedy = format!(
                "it takes {needed}: add frames, raise the false-alarm rate, or give calibration frames"
            );
            return Err(too_few(&format!("{count} frames in {}", frames.origin()), *rate, remedy));
        }
        if count == 0 { Err(nothing_to_fit(frames)) } else { Ok(()) }
    }

    fn with_given_frames(
        &mut self,
        networks: &mut [Network],
        frames: &dyn Frames,
        given: &dyn Frames,
    ) -> Result<Calibrated> {
        let inventory = Inventory::read(given, networks, &mut self.reporter)?;
        let rows = inventory.unseen();
        inventory.require_enough(rows.len(), &given.origin(), self.settings.false_alarm_rate)?;
        if rows.len() < inventory.indices.len() {
            self.reporter.report(Event::AlreadyFitted(inventory.indices.len() - rows.len()))?;
        }
        let fitted = WithoutCopies { frames, held_out: inventory.fingerprints_of(&rows, networks) };
        let held_out = Subset::new(given, rows.iter().map(|&row| inventory.indices[row]).collect());
        self.train(networks, &fitted)?;
        self.finish(networks, Some(&fitted), |fitting| {
            fitting.by_held_out(&fitted, &held_out, None)
        })
    }

    fn with_held_out_runs(
        &mut self,
        networks: &mut [Network],
        frames: &dyn Frames,
    ) -> Result<Calibrated> {
        let Settings { seed, false_alarm_rate: rate, .. } = self.settings;
        let inventory = Inventory::read(frames, networks, &mut self.reporter)?;
        inventory.require_enough(inventory.unseen().len(), &frames.origin(), rate)?;
        let has_classes = networks.iter().any(|network| network.settings.method.learns_classes());
        let groups = Groups::new(
            inventory.signatures.view(),
            |row| frames.drive(inventory.indices[row]),
            !has_classes,
        );
        groups.require_enough(&frames.origin(), rate)?;

        let rows = inventory.choose(&groups, seed, rate);
        let (held_out, others): (Vec<_>, Vec<_>) =
            (0..inventory.indices.len()).partition(|row| rows.binary_search(row).is_ok());
        let [held_out, others] = [held_out, others].map(|rows| {
            Subset::new(frames, rows.iter().map(|&it| inventory.indices[it]).collect())
        });
        let fitted =
            WithoutCopies { frames: &others, held_out: inventory.fingerprints_of(&rows, networks) };
        self.train(networks, &fitted)?;
        self.finish(networks, Some(&fitted), |fitting| {
            fitting.by_held_out(&fitted, &held_out, Some((&groups, &rows)))
        })
    }

    /// Runs the epochs of each network that has any.
    fn train(&mut self, networks: &mut [Network], frames: &WithoutCopies) -> Result<()> {
        if frames.count() == 0 {
            return Err(nothing_to_fit(frames));
        }
        let is_ensemble = networks.len() > 1;
        for (network, (_, held_out)) in
            networks.iter_mut().zip(&frames.held_out).filter(|it| it.0.settings.trains())
        {
            if is_ensemble {
                self.reporter.report(Event::Training(network.settings.describe()))?;
            }
            let untrained = std::mem::take(&mut network.history.untrained);
            let mut fresh = network.variables.parameters("");
            fresh.retain(|&variable| {
                untrained.iter().any(|name| name == network.variables.name(variable))
            });
            network.variables.draw(&fresh, &mut self.random(Stream::Weights));

            let saver = self.checkpoint.as_ref().map(|checkpoint| {
                let checkpoint =
                    checkpoint.of_network(&self.settings, network.settings.method.name());
                Saver::new(
                    checkpoint,
                    self.checkpoint_steps,
                    network,
                    self.settings.seed,
                    (frames, held_out),
                )
            });
            let random =
                [Stream::Order, Stream::Reinitialization].map(|stream| self.random(stream));
            let mut state = Epochs { device: self.device, frames, random, saver }
                .run(network, &mut self.reporter)?;
            network.fingerprints.append(&mut state.fingerprints);
            network.history.steps += state.steps_submitted;
            network.history.fitted_frames = state.frames.len();
        }
        Ok(())
    }

    /// Fits and calibrates the scorers, and reports on the outcome.
    fn finish(
        &mut self,
        networks: &mut [Network],
        fitted: Option<&dyn Frames>,
        calibrate: impl FnOnce(&mut Fitting) -> Result<Calibrated>,
    ) -> Result<Calibrated> {
        let (random, false_alarm_rate) =
            (self.random(Stream::Sample), self.settings.false_alarm_rate);
        let mut fitting = Fitting {
            device: self.device,
            networks,
            false_alarm_rate,
            random,
            reporter: &mut self.reporter,
        };
        let calibrated = calibrate(&mut fitting)?;
        fitting.check_ceilings(&calibrated.scenes)?;
        if self.strangest > 0 {
            fitting.list_strangest(&calibrated, fitted, self.strangest)?;
        }
        Ok(calibrated)
    }

    pub(super) fn random(&self, stream: Stream) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.settings.seed);
        random.set_stream(stream as u64);
        random
    }
}

/// Cuts each known frame's path down to its end. Returns the folders that were cut off.
fn shorten_paths(networks: &mut [Network], frames: &dyn Frames) -> Vec<PathBuf> {
    let indices: HashMap<_, _> =
        (0..frames.count()).map(|it| (frames.place(it).path, it)).collect();
    let mut folders = BTreeSet::new();
    for place in networks.iter_mut().flat_map(|network| &mut network.known).map(|it| &mut it.place)
    {
        let short = frames.short_path(indices[&place.path]);
        let (whole, depth) =
            (std::path::absolute(&place.path), short.iter().filter(|&it| it != ".").count());
        folders.extend(whole.ok().and_then(|whole| Some(whole.ancestors().nth(depth)?.to_owned())));
        place.path = short;
    }
    folders.into_iter().collect()
}
