//! A detector: trained on known frames, calibrated on held-out ones, and kept in one file.

mod evaluation;
mod file;
mod scoring;
mod settings;
mod training;

use std::collections::BTreeMap;

pub use evaluation::{Evaluation, Figures};
pub use file::FORMAT_VERSION;
pub use scoring::{Score, Scoring};
use serde::{Deserialize, Serialize};
pub use settings::{Method, Settings};
pub use training::{Event, Progress, Training};

use crate::data::Frames;
use crate::graph::Variables;
use crate::models::ganomaly::{Ganomaly, Scorer};
use crate::stats::Calibration;
use crate::{Device, Result};

/// A trained model with its calibration. It belongs to no device.
#[derive(Clone, Debug)]
pub struct Detector {
    settings: Settings,
    provenance: Provenance,
    model: Ganomaly,
    variables: Variables,
    /// For every scorer, so that one can be swapped for another without training again.
    calibrations: BTreeMap<Scorer, Calibration>,
}

/// How a detector came to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The version of this crate that trained it.
    pub version: String,
    /// The device that it was trained on.
    pub device: String,
    /// The frames that it was fitted on.
    pub fitted_frames: usize,
    /// The steps that it took.
    pub steps: usize,
}

/// What `oddroad info` shows.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The version of the file format that this crate writes.
    pub format_version: u32,
    /// What it was trained with.
    #[serde(flatten)]
    pub settings: Settings,
    /// How it came to be.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// The number of learned values.
    pub parameters: usize,
    /// The held-out frames that it was calibrated on.
    pub calibration_frames: usize,
    /// The score above which a frame is novel.
    pub threshold: f32,
}

impl Detector {
    /// Trains on known frames, and calibrates on a fifth of them that it holds out.
    ///
    /// A frame that cannot be read is an error here. [`Training`] can skip those, report progress
    /// and take separate frames for calibration.
    pub fn train(device: &Device, frames: &dyn Frames, settings: &Settings) -> Result<Self> {
        Training::new(device, settings).run(frames)
    }

    /// Readies it to score on a device, `batch` frames at a time.
    ///
    /// The batch changes the speed and not the scores: take 1 for a live camera, and
    /// [`batch_for`](Self::batch_for) for a pile of frames.
    pub fn scoring(&self, device: &Device, batch: usize) -> Result<Scoring<'_>> {
        Scoring::new(self, device, batch)
    }

    /// A batch that scores this many frames quickly in bounded memory.
    pub fn batch_for(&self, frames: usize) -> usize {
        scoring::batch_for(self.settings.format, frames)
    }

    /// The score of every frame, in order. A frame that cannot be read is an error here;
    /// [`Scoring::stream`] goes on past those.
    pub fn score(&self, device: &Device, frames: &dyn Frames) -> Result<Vec<Score>> {
        let mut scores = Vec::with_capacity(frames.count());
        let mut scoring = self.scoring(device, self.batch_for(frames.count()))?;
        scoring.stream(frames, |_, score| score.map(|score| scores.push(score)))?;
        Ok(scores)
    }

    /// What it was trained with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Measures novelty by another scorer from now on, with that scorer's own calibration.
    pub fn set_scorer(&mut self, scorer: Scorer) {
        self.settings.scorer = scorer;
    }

    /// The scores of the held-out frames.
    pub fn calibration(&self) -> &Calibration {
        &self.calibrations[&self.settings.scorer]
    }

    /// Its settings, origin and threshold.
    pub fn summary(&self) -> Summary {
        let parameters = self.variables.parameters("").into_iter();
        let threshold = self.calibration().threshold(self.settings.false_alarm_rate);
        Summary {
            format_version: FORMAT_VERSION,
            settings: self.settings,
            provenance: self.provenance.clone(),
            parameters: parameters.map(|parameter| self.variables[parameter].len()).sum(),
            calibration_frames: self.calibration().scores().len(),
            threshold: threshold.expect("training and loading require enough calibration frames"),
        }
    }
}
