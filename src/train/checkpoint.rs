//! When a training run saves its state, and whether a saved state is this run's.

use std::cell::OnceCell;
use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::events::{Event, Reporter};
use crate::data::{Frames, Output, fingerprint};
use crate::detector::Network;
use crate::graph::Variables;
use crate::model_file::{Reader, Writer, read_variables, write_variables};
use crate::{Error, Result, Settings};

/// A checkpoint has every variable of a training step, and the rest of its state as JSON. Only the
/// version that wrote one reads it.
const HEADER: &str = r#"{"checkpoint":true}"#;
/// Between these, a save is due after a tenth of the run so far.
const INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(300)];
/// Saving takes at most about one part in this many of the time.
const PATIENCE: u32 = 50;

/// Where a run keeps its state, so that another can end with the same bits.
///
/// A run always goes on from its own checkpoint, since that changes nothing but the time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The checkpoint's file. It is left for the caller to [`remove`](Self::remove) once the model is saved.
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

    /// The checkpoint of one network. After the first that trains, each adds `.METHOD` to the path.
    pub fn of_network(&self, settings: &Settings, method: &str) -> Self {
        let first = settings.networks.iter().find(|network| network.trains());
        if first.is_none_or(|first| first.method.name() == method) {
            return self.clone();
        }
        let path = OsString::from_iter([self.path.as_os_str(), ".".as_ref(), method.as_ref()]);
        Self { path: path.into(), resume: self.resume }
    }
}

/// How far a network's training has come: all of its state but the variables.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct TrainState {
    pub steps_submitted: usize,
    /// The indices of the frames that could be read, and their fingerprints.
    pub frames: BTreeSet<usize>,
    pub fingerprints: BTreeSet<u32>,
    /// The frames that this epoch has taken from its order, the unreadable included.
    pub epoch_cursor: usize,
    /// The bits of the losses that a checkpoint had to receive early.
    pub buffered_losses: VecDeque<Vec<u32>>,
    /// The steps that had been submitted when parameters were last initialised again.
    pub reinitialized_before: usize,
    /// The position in the random stream for those parameters.
    pub random_position: u64,
    pub skipped: usize,
    pub skipped_in_a_row: usize,
}

/// Everything that decides a network's training. PCA and the scorers come later, and are no part of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    version: String,
    settings: Map<String, Value>,
    frames: u32,
    weights: u32,
}

/// The checkpoints of one network's training.
pub(super) struct Saver<'a> {
    checkpoint: Checkpoint,
    every: Option<NonZeroUsize>,
    settings: Map<String, Value>,
    frames: &'a dyn Frames,
    held_out: &'a BTreeSet<u32>,
    weights: u32,
    /// Computing the identity reads every file, which a short run never needs to.
    identity: OnceCell<Identity>,
    start: Instant,
    due: Instant,
}

impl<'a> Saver<'a> {
    /// `held_out` has the calibration frames' fingerprints. Without a number of steps in `every`, the
    /// clock decides when to save.
    pub fn new(
        checkpoint: Checkpoint,
        every: Option<NonZeroUsize>,
        Network { settings, variables, .. }: &Network,
        seed: u64,
        (frames, held_out): (&'a dyn Frames, &'a BTreeSet<u32>),
    ) -> Self {
        let of = |variable| {
            fingerprint(bytemuck::cast_slice(variables[variable].as_slice().unwrap_or_default()))
        };
        let weights =
            fingerprint(bytemuck::cast_slice(&variables.all().map(of).collect::<Vec<_>>()));
        let common =
            json!({"method": settings.method.name(), "format": settings.format, "seed": seed});
        let parts = [settings.method.to_json(), json!(settings.schedule), common];
        let settings = parts.iter().filter_map(Value::as_object).flat_map(Map::clone).collect();
        let (identity, start) = (OnceCell::new(), Instant::now());
        Self {
            checkpoint,
            every,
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
    pub fn restore(
        &self,
        variables: &mut Variables,
        reporter: &mut Reporter,
    ) -> Result<TrainState> {
        let Checkpoint { path, resume } = &self.checkpoint;
        if !path.exists() {
            return if *resume { reporter.report(Event::Resumed(0)) } else { Ok(()) }
                .map(|()| TrainState::default());
        }
        let bytes = fs::read(path).map_err(Error::io("read", path))?;
        let read = Reader::new(&bytes, HEADER).and_then(|file| {
            let (theirs, state): (Identity, Value) = file.json("state")?;
            let Some(change) = theirs.change_to(self.identity()) else {
                read_variables(&file, variables, |name| Some(name.into()))?;
                return Ok(Ok(TrainState::deserialize(state).map_err(crate::model_file::damaged)?));
            };
            Ok(Err(change))
        });
        let unreadable = |error: Error| {
            let problem =
                format!("cannot open the checkpoint {}: {}", path.display(), error.first_line());
            Error::invalid(problem, "delete it or move it away, to start again")
        };
        match read.map_err(unreadable)? {
            Ok(state) => reporter.report(Event::Resumed(state.steps_submitted)).map(|()| state),
            Err(change) if *resume => Err(Error::invalid(
                format!("{} cannot be resumed, because {change}", path.display()),
                "run it as before, or do not resume, to start again",
            )),
            Err(change) => {
                reporter.report(Event::CheckpointReplaced(change)).map(|()| TrainState::default())
            }
        }
    }

    /// At the `end`, only a run that was long enough to have a checkpoint saves one.
    pub fn is_due(&self, steps: usize, end: bool) -> bool {
        let is_time = self.every.map_or(Instant::now() >= self.due, |every| steps % every == 0);
        is_time || (end && self.identity.get().is_some())
    }

    /// A checkpoint that cannot be written is reported, and training goes on.
    pub fn save(
        &mut self,
        state: &TrainState,
        variables: &Variables,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let (identity, began, mut file) = (self.identity(), Instant::now(), Writer::default());
        write_variables(&mut file, "", variables, false);
        file.put_json("state", &(identity, state));
        let saved = Output::save(&self.checkpoint.path, &file.finish(HEADER.into()));
        let interval = (self.start.elapsed() / 10).clamp(INTERVALS[0], INTERVALS[1]);
        self.due = Instant::now() + interval.max(PATIENCE * began.elapsed());
        reporter.report(
            saved.map_or_else(Event::NotCheckpointed, |()| {
                Event::Checkpointed(state.steps_submitted)
            }),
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
            stamps.push(fingerprint(json!(frames.framing()).to_string().as_bytes()));
            let (version, frames) =
                (env!("CARGO_PKG_VERSION").into(), fingerprint(bytemuck::cast_slice(&stamps)));
            Identity { version, settings: self.settings.clone(), frames, weights: self.weights }
        })
    }
}

impl Identity {
    /// The first difference, in words.
    fn change_to(&self, new: &Self) -> Option<String> {
        let mut settings =
            new.settings.iter().map(|(name, now)| (name, self.settings.get(name), now));
        if self.version != new.version {
            Some(format!("it is from oddroad {}", self.version))
        } else if let Some((name, old, now)) = settings.find(|&(_, old, now)| old != Some(now)) {
            Some(format!("the settings have changed: {name} was {}, and is {now}", json!(old)))
        } else if self.frames != new.frames {
            Some("the frames have changed".into())
        } else {
            (self.weights != new.weights).then(|| "the starting weights have changed".into())
        }
    }
}
