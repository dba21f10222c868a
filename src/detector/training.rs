//! From known frames to a calibrated detector.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::checkpoint::Saver;
use super::events::Reporter;
use super::fitting::Fitting;
use super::held_out::WithoutCopies;
use super::known_folders::shorten_paths;
use super::steps::{Course, Epochs, nothing_to_fit};
use super::{
    Checkpoint, Detector, Event, Method, Network, Provenance, ScorerName, Settings, Stages,
    Weights, held_out,
};
use crate::data::{Framed, Frames, Framing};
use crate::{Device, Error, Result};

/// The uses of the seed. Each has a stream of its own, so that none shifts another.
enum Stream {
    Weights,
    Order,
    Redraws,
    Sample,
}

/// A training run, with more control than [`Detector::train`].
pub struct Training<'a> {
    device: &'a Device,
    settings: Settings,
    calibration: Option<&'a dyn Frames>,
    framing: Option<Framing>,
    start: Option<Weights>,
    strangest: usize,
    checkpoint: Option<Checkpoint>,
    reporter: Reporter<'a>,
}

impl<'a> Training<'a> {
    /// A run from fresh or [pretrained](Weights::pretrained) weights that holds out its own
    /// calibration frames, and fails on an unreadable frame.
    pub fn new(device: &'a Device, settings: &Settings) -> Self {
        let reporter = Reporter::new(|event| match event {
            Event::Unreadable(error) => Err(error),
            _ => Ok(()),
        });
        Self {
            device,
            settings: *settings,
            calibration: None,
            framing: None,
            start: None,
            strangest: 0,
            checkpoint: None,
            reporter,
        }
    }

    /// Calibrates on these known frames. Any frame that equals one of them is not trained on.
    pub fn calibrate_on(self, frames: &'a dyn Frames) -> Self {
        Self { calibration: Some(frames), ..self }
    }

    /// Crops the frames, ignores parts of them, or sets their bit depth. Without this, starting weights
    /// give their crop and their mask. Frames that were [indexed](crate::data::Footage::indexed_with)
    /// bring their own framing.
    pub fn framing(self, framing: Framing) -> Self {
        Self { framing: Some(framing), ..self }
    }

    /// Starts from trained [`Weights`], or a detector's. With zero epochs, only the later stages are
    /// fitted again. Frames that the network was fitted on are never used to calibrate.
    pub fn start_from(self, weights: impl Into<Weights>) -> Self {
        Self { start: Some(weights.into()), ..self }
    }

    /// Saves the state of a network's training as it goes, and goes on from any that it saved before.
    pub fn checkpoint(self, checkpoint: Checkpoint) -> Self {
        Self { checkpoint: Some(checkpoint), ..self }
    }

    /// Ends with an [`Event::Strangest`] of this many frames.
    pub fn list_strangest(self, count: usize) -> Self {
        Self { strangest: count, ..self }
    }

    /// Reports each [`Event`]. An error from `observer` stops the run.
    pub fn observe(self, observer: impl FnMut(Event) -> Result<()> + 'a) -> Self {
        Self { reporter: Reporter::new(observer), ..self }
    }

    /// Trains and calibrates. The same frames, settings and device give the same bits.
    pub fn run(mut self, frames: &dyn Frames) -> Result<Detector> {
        let settings = self.settings;
        settings.check()?;
        if settings.trains() {
            self.device.require(settings.precision)?;
        }
        let inherited = self.start.as_ref().map(|start| start.framing().areas());
        let framing = match (self.framing.take(), frames.framing()) {
            (None, Some(own)) => own.clone(),
            (asked, _) => asked.or(inherited).unwrap_or_default().settled(frames)?,
        };
        let frames = &Framed::new(frames, &framing)?;
        let calibration = self.calibration.map(|it| Framed::new(it, &framing)).transpose()?;
        let split =
            self.calibration.is_none().then(|| held_out::split(frames, &settings)).transpose()?;
        let (fitted, held_out): (&dyn Frames, &dyn Frames) = match &split {
            Some([fitted, held_out]) => (fitted, held_out),
            None => (frames, calibration.as_ref().expect("there is no split")),
        };
        if fitted.count() == 0 {
            return Err(nothing_to_fit(frames));
        }
        if settings.method.is_pretrained() && self.start.is_none() {
            self.start = Some(Weights::pretrained(settings.method, |it| self.reporter.report(it))?);
        }
        let (mut network, classes) = self.starting_network(frames)?;
        network.framing = framing.clone();
        let mut fingerprints =
            self.start.as_mut().and_then(|start| start.fingerprints.take()).unwrap_or_default();
        let (held_out, kept_apart) =
            held_out::usable(held_out, &fingerprints, &settings, &mut self.reporter)?;
        let fitted =
            &WithoutCopies { frames: fitted, format: settings.format, held_out: kept_apart };

        let mut seen = Course::default();
        if settings.trains() {
            network.complete(&mut self.random(Stream::Weights));
            let random = [Stream::Order, Stream::Redraws].map(|stream| self.random(stream));
            let data = (fitted as &dyn Frames, &fitted.held_out);
            let saver = self
                .checkpoint
                .as_ref()
                .map(|it| Saver::new(it, settings, data, &network.variables));
            let epochs = Epochs {
                device: self.device,
                settings: &settings,
                frames: fitted,
                classes: &classes,
                random,
                saver,
            };
            seen = epochs.run(&mut network, &mut self.reporter)?;
        }
        fingerprints.append(&mut seen.fingerprints);

        let (mut stages, random) = (Stages::new(network), self.random(Stream::Sample));
        let mut fitting = Fitting {
            device: self.device,
            settings: &settings,
            stages: &mut stages,
            reporter: &mut self.reporter,
        };
        let in_stages = if settings.scores_features() { fitting.fit(fitted, random)? } else { 0 };
        if !fitting.reporter.copies.is_empty() {
            fitting.reporter.report(Event::Copies(fitting.reporter.copies.len()))?;
        }
        let (norms, ranked) = fitting.calibrate(&held_out)?;
        if self.strangest > 0 {
            fitting.list_strangest(fitted, ranked, self.strangest)?;
        }
        let folders = shorten_paths(&mut stages.known, frames);
        let (steps, fitted_frames) = self.start.map_or((0, 0), |it| (it.steps, it.fitted_frames));
        let provenance = Provenance {
            version: env!("CARGO_PKG_VERSION").into(),
            device: self.device.to_string(),
            fitted_frames: Some(seen.frames.len().max(in_stages))
                .filter(|&it| it > 0)
                .unwrap_or(fitted_frames),
            steps: steps + seen.turn,
            classes,
        };
        Ok(Detector { settings, provenance, stages, norms, fingerprints, folders })
    }

    /// The network, and the classes that it tells apart.
    fn starting_network(&self, frames: &dyn Frames) -> Result<(Network, Vec<String>)> {
        let settings = &self.settings;
        let Some(start) = &self.start else {
            if settings.epochs == 0 {
                let (value, range) =
                    ("0 from fresh weights".into(), "at least 1, or --weights".into());
                return Err(Error::Setting { what: "the number of epochs", value, range });
            }
            let classes = self.classes_in(frames)?;
            let network =
                Network::drawn(settings, classes.len(), &mut self.random(Stream::Weights))?;
            return Ok((network, classes));
        };

        if settings.method.is_pretrained() && settings.method == start.settings.method {
            return Ok((start.network.clone().on(settings.format), Vec::new()));
        }
        let (theirs, ours) = (start.settings.describe_network(), settings.describe_network());
        if theirs != ours {
            let problem = format!("the starting weights are for {theirs}, not {ours}");
            return Err(Error::invalid(problem, "leave out the options that differ"));
        }
        let classes = &start.classes;
        if settings.epochs > 0 && self.classes_in(frames)? != *classes {
            let problem = format!("the starting weights know the classes {}", classes.join(", "));
            return Err(Error::invalid(problem, "give those subfolders, or --epochs 0"));
        }
        if settings.epochs == 0
            && settings.scorer == ScorerName::Discriminator
            && !start.network.has_critic
        {
            let problem = "the starting weights have no discriminator";
            return Err(Error::invalid(problem, "train for an epoch, or choose another --scorer"));
        }
        Ok((start.network.clone(), classes.clone()))
    }

    fn classes_in(&self, frames: &dyn Frames) -> Result<Vec<String>> {
        if self.settings.method != Method::Classifier {
            return Ok(Vec::new());
        }
        let classes: Option<BTreeSet<_>> =
            (0..frames.count()).map(|index| frames.class(index)).collect();
        let problem = match classes {
            Some(classes) if classes.len() >= 2 => return Ok(classes.into_iter().collect()),
            Some(_) => "fewer than two classes",
            None => "frames outside any class",
        };
        let problem =
            format!("a classifier cannot learn from {}, which has {problem}", frames.origin());
        Err(Error::invalid(problem, "put every frame in a subfolder that is named for its class"))
    }

    fn random(&self, stream: Stream) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.settings.seed);
        random.set_stream(stream as u64);
        random
    }
}
