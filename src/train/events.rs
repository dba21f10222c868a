//! What training tells its observer.

use std::collections::HashSet;
use std::time::Duration;

use crate::data::Place;
use crate::model_file::Download;
use crate::models::Losses;
use crate::{Cancel, Error, Result};

/// Something that happens during training.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// What lies ahead for the pretrained networks. This comes before any download or work.
    Plan {
        /// The name on Hugging Face of each network that is not in the cache, and the bytes that it lacks.
        downloads: Vec<(&'static str, u64)>,
        /// About how long the rest will take, unless that is a few seconds or there are epochs to run.
        duration: Option<Duration>,
    },
    /// Pretrained weights are about to be downloaded.
    Downloading {
        /// The weights' name on Hugging Face.
        name: &'static str,
        /// The file's size.
        bytes: u64,
    },
    /// This many bytes of the download under way have come.
    Downloaded(u64),
    /// This many texts are about to be embedded.
    Embedding(usize),
    /// This many known frames are about to be run again, each with a simulated camera fault.
    SimulatingFaults(usize),
    /// The run goes on from a checkpoint after this many steps: zero if it was to, and there is none.
    Resumed(usize),
    /// There is a checkpoint, which this run will replace because of this difference.
    CheckpointReplaced(String),
    /// The state after this many steps has been saved.
    Checkpointed(usize),
    /// The state could not be saved. Training goes on.
    NotCheckpointed(Error),
    /// The network with this description, one of an ensemble, is about to be trained.
    Training(String),
    /// A step has finished.
    Step(Progress),
    /// A frame cannot be read. It is left out, unless the observer returns an error.
    Unreadable(Error),
    /// The discriminator's loss all but vanished, so its weights were initialised again.
    CriticRedrawn,
    /// This many steps in mixed precision overflowed, and were skipped to lower the loss's scale.
    Skipped(usize),
    /// PCA and the scorers are about to be fitted.
    Fitting {
        /// The number of frames that they take. This is a seeded sample if all would pass the memory budget.
        frames: usize,
        /// The number of frames that there are.
        of: usize,
    },
    /// This many held-out frames are left out, because the starting weights were fitted on them.
    AlreadyFitted(usize),
    /// This many frames were not fitted on, because they equal held-out ones.
    Copies(usize),
    /// This many held-out frames are about to be scored.
    Calibrating(usize),
    /// This many frames are about to be read once, to find near copies and unreadable frames.
    Reading(usize),
    /// A pretrained network is about to be calibrated by folds.
    Folds {
        /// The name of the network's method.
        method: &'static str,
        /// The number of known frames.
        frames: usize,
        /// The number of distinct scenes that they show.
        scenes: usize,
    },
    /// This many frames are about to be scored again, each with its whole drive left out.
    LeavingOutDrives(usize),
    /// One more frame of the stage under way has been dealt with.
    Frame,
    /// The known frames that are least like the rest, the strangest first.
    Strangest(Vec<StrangeFrame>),
    /// Known frames reach this scorer's highest possible score, so it can flag nothing. For the SVM,
    /// that means that gamma is too large.
    CannotFlag(&'static str),
}

/// A known frame that is unlike the others.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StrangeFrame {
    /// Where the frame came from.
    pub place: Place,
    /// Higher is stranger.
    pub score: f32,
    /// The name of the signal that stands out most.
    pub why: &'static str,
}

/// How far training has come.
#[derive(Clone, Debug)]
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

/// Passes events on, names each unreadable frame only once, and notices a cancellation.
pub(crate) struct Reporter<'a> {
    pub observer: Box<dyn FnMut(Event) -> Result<()> + 'a>,
    pub cancel: Cancel,
    named: HashSet<String>,
    /// The frames that were left out as copies of held-out ones.
    pub copies: HashSet<usize>,
}

/// The default observer fails on an unreadable frame, and ignores the rest.
impl Default for Reporter<'_> {
    fn default() -> Self {
        let observer = Box::new(|event| match event {
            Event::Unreadable(error) => Err(error),
            _ => Ok(()),
        });
        Self { observer, cancel: Cancel::default(), named: HashSet::new(), copies: HashSet::new() }
    }
}

impl Reporter<'_> {
    pub fn report(&mut self, event: Event) -> Result<()> {
        self.cancel.check().and_then(|()| (self.observer)(event))
    }

    pub fn report_download(&mut self, download: Download) -> Result<()> {
        self.report(match download {
            Download::Started(name, bytes) => Event::Downloading { name, bytes },
            Download::Received(bytes) => Event::Downloaded(bytes),
        })
    }

    /// Counts a frame, and passes on what was read of it. Reports the reason if there is nothing.
    pub fn readable<T>(&mut self, frame: Result<T>) -> Result<Option<T>> {
        let frame = frame.map(Some).or_else(|error| self.left_out(error).map(|()| None))?;
        self.report(Event::Frame).map(|()| frame)
    }

    /// Takes the reason that a frame is left out.
    pub fn left_out(&mut self, error: Error) -> Result<()> {
        if let Error::Copy(index) = error {
            self.copies.insert(index);
        } else if self.named.insert(error.to_string()) {
            self.report(Event::Unreadable(error))?;
        }
        Ok(())
    }
}
