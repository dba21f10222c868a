//! From known frames to a calibrated detector.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use super::events::Reporter;
use super::held_out::WithoutCopies;
use super::steps::{Epochs, Seen, nothing_to_fit};
use super::{
    Detector, Event, Method, Network, Provenance, ScorerName, Settings, Stages, Weights, held_out,
};
use crate::data::{Frames, Subset};
use crate::pipeline::Scorer;
use crate::stats::Calibration;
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
    start: Option<Weights>,
    reporter: Reporter<'a>,
}

impl<'a> Training<'a> {
    /// A run from fresh weights that holds out its own calibration frames, and fails on an
    /// unreadable frame.
    pub fn new(device: &'a Device, settings: &Settings) -> Self {
        let reporter = Reporter::new(|event| match event {
            Event::Unreadable(error) => Err(error),
            _ => Ok(()),
        });
        Self { device, settings: *settings, calibration: None, start: None, reporter }
    }

    /// Calibrates on these known frames. Any frame that equals one of them is not trained on.
    pub fn calibrate_on(self, frames: &'a dyn Frames) -> Self {
        Self { calibration: Some(frames), ..self }
    }

    /// Starts from trained [`Weights`], or a detector's. With zero epochs, only the later stages are
    /// fitted again. Frames that the network was fitted on are never used to calibrate.
    pub fn start_from(self, weights: impl Into<Weights>) -> Self {
        Self { start: Some(weights.into()), ..self }
    }

    /// Reports each [`Event`]. An error from `observer` stops the run.
    pub fn observe(self, observer: impl FnMut(Event) -> Result<()> + 'a) -> Self {
        Self { reporter: Reporter::new(observer), ..self }
    }

    /// Trains and calibrates. The same frames, settings and device give the same bits.
    pub fn run(mut self, frames: &dyn Frames) -> Result<Detector> {
        let settings = self.settings;
        settings.check()?;
        if settings.epochs > 0 {
            self.device.require(settings.precision)?;
        }
        let (mut network, classes) = self.starting_network(frames)?;
        let split =
            self.calibration.is_none().then(|| held_out::split(frames, &settings)).transpose()?;
        let (fitted, held_out): (&dyn Frames, &dyn Frames) = match &split {
            Some([fitted, held_out]) => (fitted, held_out),
            None => (frames, self.calibration.expect("there is no split")),
        };
        if fitted.count() == 0 {
            return Err(nothing_to_fit(frames));
        }
        let mut fingerprints =
            self.start.as_mut().and_then(|start| start.fingerprints.take()).unwrap_or_default();
        let (held_out, kept_apart) =
            held_out::usable(held_out, &fingerprints, &settings, &mut self.reporter)?;
        let fitted =
            &WithoutCopies { frames: fitted, format: settings.format, held_out: kept_apart };

        let mut seen = Seen::default();
        if settings.epochs > 0 {
            network.complete(&mut self.random(Stream::Weights));
            let random = [Stream::Order, Stream::Redraws].map(|stream| self.random(stream));
            let epochs = Epochs {
                device: self.device,
                settings: &settings,
                frames: fitted,
                classes: &classes,
                random,
            };
            seen = epochs.run(&mut network, &mut self.reporter)?;
        }
        fingerprints.append(&mut seen.fingerprints);

        let mut stages = Stages::new(network);
        let in_stages =
            if settings.scores_features() { self.fit_stages(&mut stages, fitted)? } else { 0 };
        if !self.reporter.copies.is_empty() {
            self.reporter.report(Event::Copies(self.reporter.copies.len()))?;
        }
        let calibrations = self.calibrate(&stages, &held_out)?;
        let (steps, fitted_frames) = self.start.map_or((0, 0), |it| (it.steps, it.fitted_frames));
        let provenance = Provenance {
            version: env!("CARGO_PKG_VERSION").into(),
            device: self.device.to_string(),
            fitted_frames: Some(seen.frames.len().max(in_stages))
                .filter(|&it| it > 0)
                .unwrap_or(fitted_frames),
            steps: steps + seen.steps,
            classes,
        };
        Ok(Detector { settings, provenance, stages, calibrations, fingerprints })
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

    /// Returns the number of frames that the stages were fitted on.
    fn fit_stages(&mut self, stages: &mut Stages, frames: &dyn Frames) -> Result<usize> {
        let (all, taken) = (frames.count(), frames.count().min(stages.most_frames(&self.settings)));
        self.reporter.report(Event::Fitting { frames: taken, of: all })?;
        let mut indices = sample(&mut self.random(Stream::Sample), all, taken).into_vec();
        indices.sort_unstable();
        let unreadable = &mut |error| self.reporter.left_out(error);
        let features = stages.pipeline().points_of_readable(
            self.device,
            &Subset::new(frames, indices),
            unreadable,
        )?;
        if features.is_empty() {
            return Err(nothing_to_fit(frames));
        }
        stages.fit(self.device, &self.settings, features.view())?;
        Ok(features.nrows())
    }

    fn calibrate(
        &mut self,
        stages: &Stages,
        held_out: &dyn Frames,
    ) -> Result<BTreeMap<ScorerName, Calibration>> {
        let names = stages.scorers(&self.settings);
        if !names.contains(&self.settings.scorer) {
            let problem = "the principal components leave no residual to score";
            return Err(Error::invalid(problem, "lower --components"));
        }
        self.reporter.report(Event::Calibrating(held_out.count()))?;
        let scorers: Vec<_> = names.iter().map(|&name| stages.scorer(name)).collect();
        let scorers: Vec<_> = scorers.iter().map(|scorer| scorer as &dyn Scorer).collect();
        let unreadable = &mut |error| self.reporter.left_out(error);
        let calibrations =
            stages.pipeline().calibrate_each(self.device, &scorers, held_out, unreadable)?;
        held_out::require_enough(calibrations[0].scores().len(), held_out, &self.settings)?;
        let calibrations: BTreeMap<_, _> = names.into_iter().zip(calibrations).collect();
        if let Some(svm) = &stages.svm
            && calibrations[&ScorerName::Svm].p_value(svm.rho()) > self.settings.false_alarm_rate
        {
            self.reporter.report(Event::GammaTooLarge)?;
        }
        Ok(calibrations)
    }

    fn random(&self, stream: Stream) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.settings.seed);
        random.set_stream(stream as u64);
        random
    }
}
