//! Says, while driving, that perception has left known ground.
//!
//! A [`Monitor`] takes one frame at a time and never fails: whatever keeps it from a verdict is an
//! alarm with a [`Reason`]. [`Watch`] runs one on a camera, a stream or files, and a [`Recorder`]
//! keeps the frames around its alarms. `examples/monitor.rs` feeds one with pixel buffers.

mod evidence;
mod freeze;
mod pixels;
mod record;
mod source;
mod watch;

use evidence::Evidence;
use freeze::Freeze;
use image::DynamicImage;
pub use pixels::{Layout, Pixels};
pub use record::{Recorder, Recording};
use serde::Serialize;
pub use source::{Playback, Source};
pub use watch::{Line, Watch};

use crate::error::within;
use crate::{Detector, Device, Error, Result, Score, Scoring};

/// The time that a frame counts for when its clock has not moved on.
const USUAL_STEP: f64 = 1.0 / 30.0;

/// How readily a monitor raises alarms, beside its detector's false-alarm rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sensitivity {
    /// The seconds of clearly novel frames that raise an alarm. Barely novel ones take longer.
    pub patience: f64,
    /// The seconds without a frame, or with the very same one, that raise an alarm.
    pub timeout: f64,
}

impl Default for Sensitivity {
    fn default() -> Self {
        Self { patience: 0.5, timeout: 1.0 }
    }
}

/// Why there is an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// The frames have been unlike the known ones for long enough.
    Novel,
    /// This frame cannot be read.
    Unreadable,
    /// No frame has been scored for too long.
    Stalled,
    /// The source has repeated one frame for too long.
    Frozen,
    /// The device was lost, or gave a score that is not a number.
    Device,
    /// A camera or a stream has ended.
    Ended,
}

/// How things stand at one time.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Status {
    /// The verdict on this frame alone, if it has one.
    pub score: Option<Score>,
    /// Why there is an alarm, if there is one.
    pub alarm: Option<Reason>,
    /// What went wrong, in words, for an alarm without a score.
    pub cause: Option<String>,
}

impl Status {
    fn fault(reason: Reason, cause: impl ToString) -> Self {
        Self { score: None, alarm: Some(reason), cause: Some(cause.to_string()) }
    }

    fn stalled(silence: f64) -> Self {
        Self::fault(Reason::Stalled, format!("no frame has been scored for {silence:.1} s"))
    }
}

/// A detector with a memory. Times are in seconds, on any clock that starts near zero.
pub struct Monitor {
    scoring: Scoring,
    evidence: Evidence,
    timeout: f64,
    last_time: Option<f64>,
    freeze: Freeze,
}

impl Monitor {
    /// Readies a detector on a device, and runs it once so that the first frame is not slow.
    pub fn new(detector: &Detector, device: &Device, sensitivity: Sensitivity) -> Result<Self> {
        let Sensitivity { patience, timeout } = sensitivity;
        within("the patience, in seconds,", patience, 0.01..=3600.0)?;
        within("the timeout, in seconds,", timeout, 0.01..=3600.0)?;
        let mut scoring = detector.scoring(device, 1)?;
        scoring.score(&DynamicImage::new_rgb8(1, 1))?;
        let (rate, frames) =
            (detector.settings().false_alarm_rate, detector.calibration().scores().len());
        let evidence = Evidence::new(rate, frames, patience);
        Ok(Self { scoring, evidence, timeout, last_time: None, freeze: Freeze::default() })
    }

    /// Takes the next frame from a camera's buffer.
    pub fn watch_pixels(&mut self, time: f64, pixels: Pixels) -> Status {
        self.watch_read(time, &pixels.to_picture())
    }

    /// Takes the next frame.
    pub fn watch(&mut self, time: f64, frame: &DynamicImage) -> Status {
        let last = self.last_time.replace(time);
        let step = last.map(|last| time - last).filter(|&step| step > 0.0).unwrap_or(USUAL_STEP);
        let score = match self.scoring.score(frame) {
            Ok(score) => score,
            Err(error @ Error::Unreadable { .. }) => {
                return Status::fault(Reason::Unreadable, error);
            }
            Err(error) => return Status::fault(Reason::Device, error),
        };
        let novel = self.evidence.add(score.p_value, step).then_some(Reason::Novel);
        let frozen =
            self.freeze.add(frame.as_bytes(), step, self.timeout).then_some(Reason::Frozen);
        Status { score: Some(score), alarm: frozen.or(novel), cause: None }
    }

    /// Call this when no frame has come. It gives an alarm once that has lasted too long.
    pub fn idle(&self, time: f64) -> Option<Status> {
        let silence = time - self.last_time.unwrap_or(0.0);
        (silence >= self.timeout || silence.is_nan()).then(|| Status::stalled(silence))
    }

    fn watch_read(&mut self, time: f64, frame: &Result<DynamicImage>) -> Status {
        match frame {
            Ok(frame) => self.watch(time, frame),
            Err(error) => Status::fault(Reason::Unreadable, error),
        }
    }
}
