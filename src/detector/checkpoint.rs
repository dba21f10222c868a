//! When a training run saves its state, and whether a saved state is this run's.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::events::Reporter;
use super::steps::Course;
use super::{Event, Settings, file};
use crate::data::{Frames, fingerprint};
use crate::graph::Variables;
use crate::{Error, Result};

/// Between these, a save is due after a tenth of the run so far.
const INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(300)];
/// Saving takes at most about one part in this many of the time.
const PATIENCE: u32 = 50;

/// Where a run keeps its state, so that another can end with the same bits.
///
/// A run always goes on from its own checkpoint, since that changes nothing but the time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The file. It is left for the caller to [`remove`](Self::remove) once the model is saved.
    pub path: PathBuf,
    /// Whether a checkpoint of other frames or settings is an error, rather than replaced.
    pub resume: bool,
}

impl Checkpoint {
    /// Deletes the file, if there is one.
    pub fn remove(&self) -> Result<()> {
        let removed = fs::remove_file(&self.path).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename => Ok(()),
            _ => Err(error),
        });
        removed.map_err(Error::io("remove", &self.path))
    }
}

/// Everything that decides a run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    version: String,
    settings: Settings,
    frames: u32,
    weights: u32,
}

/// The checkpoints of one run.
pub(super) struct Saver<'a> {
    checkpoint: &'a Checkpoint,
    settings: Settings,
    frames: &'a dyn Frames,
    held_out: &'a BTreeSet<u32>,
    weights: u32,
    /// It takes reading every file, which a short run never needs to.
    identity: OnceCell<Identity>,
    start: Instant,
    due: Instant,
}

impl<'a> Saver<'a> {
    /// `held_out` has the calibration frames' fingerprints, and `start` the first weights.
    pub fn new(
        checkpoint: &'a Checkpoint,
        settings: Settings,
        (frames, held_out): (&'a dyn Frames, &'a BTreeSet<u32>),
        start: &Variables,
    ) -> Self {
        let of = |variable| {
            fingerprint(bytemuck::cast_slice(start[variable].as_slice().unwrap_or_default()))
        };
        let weights = fingerprint(bytemuck::cast_slice(&start.all().map(of).collect::<Vec<_>>()));
        let (identity, start) = (OnceCell::new(), Instant::now());
        Self {
            checkpoint,
            settings,
            frames,
            held_out,
            weights,
            identity,
            start,
            due: start + INTERVALS[0],
        }
    }

    /// Where this run had come to, with its variables put into `variables`.
    pub fn restore(&self, variables: &mut Variables, reporter: &mut Reporter) -> Result<Course> {
        let Checkpoint { path, resume } = self.checkpoint;
        if !path.exists() {
            return if *resume { reporter.report(Event::Resumed(0)) } else { Ok(()) }
                .map(|()| Course::default());
        }
        let own = |(identity, _): &(Identity, Course)| identity == self.identity();
        let (theirs, course) = file::read_checkpoint(path, variables, own)?;
        let Some(change) = theirs.change_to(self.identity()) else {
            return reporter.report(Event::Resumed(course.turn)).map(|()| course);
        };
        if *resume {
            let problem = format!("{} cannot be resumed, because {change}", path.display());
            return Err(Error::invalid(
                problem,
                "run it as before, or leave out --resume to start again",
            ));
        }
        reporter.report(Event::CheckpointReplaced(change)).map(|()| Course::default())
    }

    /// At the `end`, only a run that was long enough to have a checkpoint saves one.
    pub fn is_due(&self, end: bool) -> bool {
        Instant::now() >= self.due || (end && self.identity.get().is_some())
    }

    /// A checkpoint that cannot be written is reported, and training goes on.
    pub fn save(
        &mut self,
        course: &Course,
        variables: &Variables,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let (state, began) = ((self.identity(), course), Instant::now());
        let saved = file::write_checkpoint(&self.checkpoint.path, &state, variables);
        let interval = (self.start.elapsed() / 10).clamp(INTERVALS[0], INTERVALS[1]);
        self.due = Instant::now() + interval.max(PATIENCE * began.elapsed());
        reporter.report(
            saved.map_or_else(Event::NotCheckpointed, |()| Event::Checkpointed(course.turn)),
        )
    }

    fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| {
            let frames = self.frames;
            let stamps = |index| {
                [
                    frames.stamp(index),
                    fingerprint(frames.class(index).unwrap_or_default().as_bytes()),
                ]
            };
            let mut stamps: Vec<_> =
                (0..frames.count()).into_par_iter().flat_map_iter(stamps).collect();
            stamps.extend(self.held_out);
            stamps.push(fingerprint(serde_json::json!(frames.framing()).to_string().as_bytes()));
            let (version, frames) =
                (env!("CARGO_PKG_VERSION").into(), fingerprint(bytemuck::cast_slice(&stamps)));
            Identity { version, settings: self.settings, frames, weights: self.weights }
        })
    }
}

impl Identity {
    /// The first difference, in words.
    fn change_to(&self, new: &Self) -> Option<String> {
        let [old_settings, new_settings] = [self, new].map(|it| serde_json::json!(it.settings));
        let mut settings = old_settings.as_object().into_iter().flatten();
        if self.version != new.version {
            Some(format!("it is from oddroad {}", self.version))
        } else if let Some((name, old)) = settings.find(|&(name, old)| new_settings[name] != *old) {
            Some(format!(
                "the settings have changed: {name} was {old}, and is {}",
                new_settings[name]
            ))
        } else if self.frames != new.frames {
            Some("the frames have changed".into())
        } else {
            (self.weights != new.weights).then(|| "the starting weights have changed".into())
        }
    }
}
