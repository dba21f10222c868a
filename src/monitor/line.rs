//! What a monitor prints.

use image::DynamicImage;
use serde::Serialize;

use super::Reason;

/// What a monitor says of one frame, or of a time without one.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// The frame's number in its video, or an image's among all the frames.
    pub frame: Option<u64>,
    /// The seconds since the start.
    pub time: f64,
    /// Higher is more novel.
    pub score: Option<f32>,
    /// How often a known frame scores at least this high.
    pub p_value: Option<f64>,
    /// Whether this camera is in alarm.
    pub alarm: bool,
    /// The reason for the alarm.
    pub reason: Option<Reason>,
    /// For a novel frame, the name of the signal that stands out most, or else that of any lasting fault.
    pub why: Option<&'static str>,
    /// The name of a camera fault that has shown in scene after scene.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lasting_fault: Option<&'static str>,
    /// The frames of this camera that have been dropped so far, to keep up.
    pub dropped: u64,
    /// The time from the decoded frame to this line.
    pub latency_ms: f64,
    /// The frame's file, or its source's scheme, host and port.
    pub path: Option<String>,
    /// A file's track or topic, or the name of a live source.
    pub camera: Option<String>,
    /// What went wrong, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The frame.
    #[serde(skip)]
    pub picture: Option<DynamicImage>,
    /// The number of the camera among those that are watched side by side. Each has its own alarm.
    #[serde(skip)]
    pub channel: usize,
}
