//! What training tells its observer.

use std::collections::HashSet;

use crate::data::Place;
use crate::models::Losses;
use crate::{Error, Result};

/// Something that happens during training.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// Pretrained weights are about to be downloaded.
    Downloading {
        /// Their name on Hugging Face.
        name: &'static str,
        /// Their size.
        bytes: u64,
    },
    /// The run goes on from a checkpoint after this many steps: zero if it was to, and there is none.
    Resumed(usize),
    /// There is a checkpoint, which this run will replace because of this difference.
    CheckpointReplaced(String),
    /// The state after this many steps has been saved.
    Checkpointed(usize),
    /// The state could not be saved. Training goes on.
    NotCheckpointed(Error),
    /// A step has finished.
    Step(Progress),
    /// A frame cannot be read. It is left out, unless the observer returns an error.
    Unreadable(Error),
    /// The discriminator's loss all but vanished, so its weights were drawn again.
    CriticRedrawn,
    /// This many steps in mixed precision overflowed, and were skipped to lower the loss's scale.
    Skipped(usize),
    /// The stages after the network are about to be fitted.
    Fitting {
        /// The frames that they take. This is a seeded sample if all would pass the memory budget.
        frames: usize,
        /// The frames that there are.
        of: usize,
    },
    /// This many held-out frames are left out, because the starting weights were fitted on them.
    AlreadyFitted(usize),
    /// This many frames were not fitted on, because they equal held-out ones.
    Copies(usize),
    /// This many held-out frames are about to be scored.
    Calibrating(usize),
    /// One more of the frames to fit or to calibrate on has been dealt with.
    Frame,
    /// The known frames that are least like the rest, with their scores, the highest first.
    Strangest(Vec<(Place, f32)>),
    /// The SVM's gamma is so large that known frames reach its highest score, so it can flag nothing.
    GammaTooLarge,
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

/// Passes events on, and names each unreadable frame only once.
pub(super) struct Reporter<'a> {
    observer: Box<dyn FnMut(Event) -> Result<()> + 'a>,
    named: HashSet<String>,
    pub copies: HashSet<usize>,
}

impl<'a> Reporter<'a> {
    pub fn new(observer: impl FnMut(Event) -> Result<()> + 'a) -> Self {
        Self { observer: Box::new(observer), named: HashSet::new(), copies: HashSet::new() }
    }

    pub fn report(&mut self, event: Event) -> Result<()> {
        (self.observer)(event)
    }

    /// Takes the outcome of reading a frame.
    pub fn tried(&mut self, outcome: Result<()>) -> Result<()> {
        outcome.or_else(|error| self.left_out(error))?;
        self.report(Event::Frame)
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
