//! From known frames to a calibrated detector.

mod calibration;
mod checkpoint;
mod events;
mod faults;
mod feature_bank;
mod fitting;
mod folds;
mod groups;
mod held_out;
mod order;
mod plan;
mod run;
mod scenes;
mod start;
mod step_size;
mod steps;
mod strangest;

pub use checkpoint::Checkpoint;
pub(crate) use events::Reporter;
pub use events::{Event, Progress, StrangeFrame};
pub(crate) use feature_bank::{BANK_PATCHES, FeatureBank};
pub use run::Training;
pub(crate) use step_size::vet_training;
pub(crate) use steps::LAG;

use crate::data::Frames;
use crate::{Detector, Device, Result, Settings};

impl Detector {
    /// Trains on known frames, and calibrates on scores of frames that nothing was fitted on.
    ///
    /// A frame that cannot be read is an error here. [`Training`] can skip those, report progress,
    /// start from trained weights and take separate frames for calibration.
    pub fn train(device: &Device, frames: &dyn Frames, settings: &Settings) -> Result<Self> {
        Training::new(device, settings).run(frames)
    }
}
