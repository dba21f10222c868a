//! Says, while driving, that perception has left known ground.
//!
//! A [`Monitor`] takes one frame at a time and never fails: whatever keeps it from a verdict is an
//! alarm with a [`Reason`]. [`Watch`] runs one on cameras, streams or files, and a [`Recorder`]
//! keeps the frames around its alarms. `examples/monitor.rs` feeds one with pixel buffers.

mod alarm_rate;
mod evidence;
mod freeze;
mod lasting;
mod line;
mod live;
mod record;
mod replay;
mod samples;
mod scene;
mod source;
mod stop;
mod watch;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;

pub use alarm_rate::{AlarmCounter, AlarmRate};
use evidence::Evidence;
use freeze::Freeze;
use image::DynamicImage;
use lasting::LastingFaults;
pub use line::Line;
pub use record::{Recorder, Recording};
use samples::Grid;
use serde::Serialize;
use source::Frame;
pub use source::{Playback, Source};
pub use watch::Watch;

use crate::data::{Framing, fingerprint};
pub use crate::data::{Layout, Pixels};
use crate::error::within;
use crate::{Detector, Device, Error, Finding, Result, Score, Scoring};

/// The time that a frame counts for when its clock has not moved on.
const USUAL_STEP: f64 = 1.0 / 30.0;

/// The p-value that a frame counts with.
fn counted(p_value: f64, lasting_fault: Option<&str>) -> f64 {
    if lasting_fault.is_some() { f64::MIN_POSITIVE } else { p_value }
}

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
    /// The source has repeated one picture, or a few, for too long.
    Frozen,
    /// The pictures have been flat or mere static for too long.
    NoScene,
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
    /// The name of a camera fault that has shown in scene after scene, though perhaps too slightly to
    /// flag this frame. While there is one, each frame counts as clearly novel.
    pub lasting_fault: Option<&'static str>,
    /// What went wrong, in words, for an alarm without a score.
    pub cause: Option<String>,
}

impl Status {
    fn fault(reason: Reason, cause: impl ToString) -> Self {
        Self {
            score: None,
            alarm: Some(reason),
            lasting_fault: None,
            cause: Some(cause.to_string()),
        }
    }

    fn stalled(silence: f64) -> Self {
        Self::fault(Reason::Stalled, format!("no frame has been scored for {silence:.1} s"))
    }
}

/// A detector with a memory for each camera. Times are in seconds, on any clock that starts near zero.
pub struct Monitor {
    scoring: Scoring,
    framing: Framing,
    grid: Grid,
    timeout: f64,
    patience: f64,
    /// A camera that has sent nothing.
    fresh: Camera,
    cameras: HashMap<usize, Camera>,
}

#[derive(Clone)]
struct Camera {
    last_time: Option<f64>,
    evidence: Evidence,
    faults: LastingFaults,
    freeze: Freeze,
    /// The seconds of pictures without a scene.
    blank: f64,
}

impl Monitor {
    /// Readies a detector on a device, and runs it once so that the first frame is not slow.
    pub fn new(detector: &Detector, device: &Device, sensitivity: Sensitivity) -> Result<Self> {
        let Sensitivity { patience, timeout } = sensitivity;
        within("the patience, in seconds,", patience, 0.01..=3600.0)?;
        within("the timeout, in seconds,", timeout, 0.01..=3600.0)?;
        let mut scoring = detector.scoring(device, 1)?;
        scoring.find_view(&DynamicImage::new_rgb8(1, 1))?;
        let evidence =
            Evidence::new(detector.settings().false_alarm_rate, detector.calibration(), patience);
        let fresh = Camera {
            last_time: None,
            evidence,
            faults: LastingFaults::new(&detector.judge),
            freeze: Freeze::default(),
            blank: 0.0,
        };
        let (framing, grid) = (detector.framing().clone(), Grid::new(detector.framing()));
        Ok(Self { scoring, framing, grid, timeout, patience, fresh, cameras: HashMap::new() })
    }

    /// Takes the next frame from a camera's buffer.
    pub fn watch_pixels(&mut self, time: f64, pixels: Pixels) -> Status {
        match pixels.to_picture() {
            Ok(frame) => self.watch(time, &frame),
            Err(error) => Status::fault(Reason::Unreadable, error),
        }
    }

    /// Takes the next frame.
    pub fn watch(&mut self, time: f64, frame: &DynamicImage) -> Status {
        self.watch_camera(0, time, frame)
    }

    /// Takes the next frame of one of several cameras, which share the networks and no alarm.
    pub fn watch_camera(&mut self, camera: usize, time: f64, frame: &DynamicImage) -> Status {
        self.judge(camera, time, frame, &"the frame")
    }

    /// Call this when no frame has come. It gives an alarm once that has lasted too long.
    pub fn idle(&self, time: f64) -> Option<Status> {
        self.idle_camera(0, time)
    }

    /// Like [`idle`](Self::idle), for one of several cameras.
    pub fn idle_camera(&self, camera: usize, time: f64) -> Option<Status> {
        let silence = time - self.cameras.get(&camera).and_then(|it| it.last_time).unwrap_or(0.0);
        (silence >= self.timeout || silence.is_nan()).then(|| Status::stalled(silence))
    }

    fn watch_read(&mut self, frame: &Frame) -> Status {
        match &frame.picture {
            Ok(picture) => self.judge(frame.channel, frame.time, picture, &frame.path.display()),
            Err(error) => Status::fault(Reason::Unreadable, error),
        }
    }

    fn judge(
        &mut self,
        camera: usize,
        time: f64,
        frame: &DynamicImage,
        name: &dyn Display,
    ) -> Status {
        let camera = self.cameras.entry(camera).or_insert_with(|| self.fresh.clone());
        let last = camera.last_time.replace(time);
        let step = last.map(|last| time - last).filter(|&step| step > 0.0).unwrap_or(USUAL_STEP);
        let view = self.framing.apply(Cow::Borrowed(frame), name);
        let (Finding { score, margins, .. }, view) =
            match view.and_then(|view| Ok((self.scoring.find_view(&view)?, view))) {
                Ok(scored) => scored,
                Err(error @ Error::Unreadable { .. }) => {
                    return Status::fault(Reason::Unreadable, error);
                }
                Err(error) => return Status::fault(Reason::Device, error),
            };
        let tiles = self.grid.sample(&view);
        camera.blank = if scene::has_scene(&self.grid, &tiles) { 0.0 } else { camera.blank + step };
        let lasting_fault = camera.faults.add(&margins, &tiles, step);
        let is_frozen =
            camera.freeze.add(fingerprint(view.as_bytes()), &self.grid, tiles, step, self.timeout);
        let alarms = [
            // The margin absorbs rounding in a sum of steps.
            (camera.blank >= self.patience - 1e-6, Reason::NoScene),
            (is_frozen, Reason::Frozen),
            (camera.evidence.add(counted(score.p_value, lasting_fault), step), Reason::Novel),
        ];
        let alarm = alarms.into_iter().find_map(|(is_raised, reason)| is_raised.then_some(reason));
        Status { score: Some(score), alarm, lasting_fault, cause: None }
    }
}
