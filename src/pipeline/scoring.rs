//! Turns frames into verdicts.

use image::DynamicImage;
use serde::Serialize;

use super::Inference;
use crate::data::Frames;
use crate::stats::Calibration;
use crate::{Error, Result};

/// The verdict on one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// Higher is more novel.
    pub score: f32,
    /// How often a known frame scores at least this high.
    pub p_value: f64,
    /// Whether the p-value is at most the detector's false-alarm rate.
    pub novel: bool,
}

/// What to compute for each frame besides its score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// [`Finding::features`]
    pub features: bool,
}

/// The verdict on one frame, with the [`Extras`] that were asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    /// The verdict.
    pub score: Score,
    /// The network's features, ordered by row, column and channel.
    pub features: Option<&'a [f32]>,
}

/// A detector that is ready to score on one device.
pub struct Scoring {
    pass: Inference,
    judge: Judge,
    extras: Extras,
}

struct Judge {
    calibration: Calibration,
    false_alarm_rate: f64,
}

impl Scoring {
    pub(super) fn new(
        pass: Inference,
        calibration: &Calibration,
        false_alarm_rate: f64,
        extras: Extras,
    ) -> Result<Self> {
        if calibration.threshold(false_alarm_rate).is_none() {
            let frames = calibration.scores().len();
            let problem = format!("{frames} frames cannot calibrate a rate of {false_alarm_rate}");
            return Err(Error::invalid(problem, "calibrate on more, or raise the rate"));
        }
        Ok(Self {
            pass,
            judge: Judge { calibration: calibration.clone(), false_alarm_rate },
            extras,
        })
    }

    /// Scores one frame, on the calling thread.
    pub fn score(&mut self, frame: &DynamicImage) -> Result<Score> {
        self.judge.verdict(self.pass.one(frame)?[0][[0; 4]])
    }

    /// The score of every frame, in order. A frame that cannot be read is an error here.
    pub fn score_all(&mut self, frames: &dyn Frames) -> Result<Vec<Score>> {
        let mut scores = Vec::with_capacity(frames.count());
        self.stream(frames, |_, found| found.map(|found| scores.push(found.score)))?;
        Ok(scores)
    }

    /// Calls `each` with every frame's index and finding, in order, as they are computed.
    ///
    /// A frame that cannot be read comes as an error, and the rest go on. The stream ends when the
    /// device fails or `each` returns an error.
    pub fn stream(
        &mut self,
        frames: &dyn Frames,
        mut each: impl FnMut(usize, Result<Finding>) -> Result<()>,
    ) -> Result<()> {
        self.pass.stream(frames, |index, rows| match rows {
            Ok(rows) => {
                let (score, mut rows) =
                    (self.judge.verdict(rows[0][0])?, rows[1..].iter().copied());
                let features = self.extras.features.then(|| rows.next()).flatten();
                each(index, Ok(Finding { score, features }))
            }
            Err(unreadable) => each(index, Err(unreadable)),
        })
    }
}

impl Judge {
    fn verdict(&self, score: f32) -> Result<Score> {
        let p_value = self.calibration.p_value(finite(score)?);
        Ok(Score { score, p_value, novel: p_value <= self.false_alarm_rate })
    }
}

pub(super) fn finite(score: f32) -> Result<f32> {
    if score.is_finite() {
        return Ok(score);
    }
    Err(Error::invalid(
        format!("the network gave a score of {score}"),
        "test the driver with `oddroad check`, or train again with a lower --learning-rate",
    ))
}
