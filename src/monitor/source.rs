//! Where a monitor's frames come from, and the time of each.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use image::DynamicImage;

use super::USUAL_STEP;
use crate::Result;
use crate::data::{Footage, ImageFiles, Shot, Stopper, Video};
use crate::error::within;

/// How a source is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Playback {
    /// Take one in this many frames of a video or a stream.
    pub every: NonZeroU64,
    /// How many still images count as a second.
    pub stills_per_second: f64,
    /// Play files at their own pace, and drop frames as from a camera.
    pub paced: bool,
    /// ffmpeg's name for the kind of input, such as `v4l2`, `avfoundation` or `dshow`.
    pub input_format: Option<String>,
}

impl Default for Playback {
    fn default() -> Self {
        Self { every: NonZeroU64::MIN, stills_per_second: 10.0, paced: false, input_format: None }
    }
}

/// Frames with their times.
pub struct Source {
    shots: Box<dyn Iterator<Item = Shot> + Send>,
    playback: Playback,
    /// The decoder of a camera or a stream, whose frames are timed by their arrival.
    pub(super) live: Option<Stopper>,
    /// Whether its frames can fail to come.
    pub(super) can_stall: bool,
}

pub(super) struct Frame {
    pub path: PathBuf,
    pub number: u64,
    pub time: f64,
    pub picture: Result<DynamicImage>,
    pub arrival: Instant,
}

impl Source {
    /// Opens one camera, named pipe or address, or `-` for paths as standard input gives them, or
    /// else what [`ImageFiles::find`] finds.
    pub fn open(names: &[OsString], playback: Playback) -> Result<Self> {
        within("the frame rate", playback.stills_per_second, 0.001..=10_000.0)?;
        let Playback { every, paced, ref input_format, .. } = playback;
        let is_live = |name: &OsString| match Path::new(name).metadata() {
            _ if input_format.is_some() => true,
            Ok(found) => !found.is_file() && !found.is_dir(),
            Err(_) => name.to_string_lossy().contains("://"),
        };
        let (shots, live, can_stall): (Box<dyn Iterator<Item = Shot> + Send>, _, _) = match names {
            [name] if is_live(name) => {
                let video = Video::live(name, input_format.as_deref(), every)?;
                let stopper = video.stopper();
                (Box::new(video), Some(stopper), true)
            }
            _ if names.iter().any(is_live) => {
                let problem = "a camera or a stream cannot share a monitor with other sources";
                return Err(crate::Error::invalid(problem, "run a monitor for each"));
            }
            [name] if name == "-" => {
                (Box::new(Footage::shots_from_standard_input(every)?), None, true)
            }
            _ => (Box::new(Footage::new(ImageFiles::find(names)?, every)?.shots()), None, paced),
        };
        Ok(Self { shots, playback, live, can_stall })
    }

    /// Whether its frames come at their own pace, so that some must be dropped to keep up.
    pub fn is_live(&self) -> bool {
        self.live.is_some() || self.playback.paced
    }

    /// For a camera or a stream, a way to end it from another thread, such as a signal's handler.
    /// ffmpeg outlives a process that ends without this or dropping its [`Watch`](super::Watch).
    pub fn stopper(&self) -> Option<impl Fn() + Send + use<>> {
        self.live.clone().map(|decoder| move || decoder.stop())
    }

    /// The seconds that the playback itself may put between frames, at ten or more a second.
    pub(super) fn pause(&self) -> f64 {
        let stills =
            if self.playback.paced { self.playback.stills_per_second.recip() } else { 0.0 };
        (0.1 * (self.playback.every.get() - 1) as f64).clamp(stills, 1e6)
    }

    /// Decodes the frames. Each file's time goes on from where the one before it ended.
    pub(super) fn frames(self, start: Instant) -> impl Iterator<Item = Frame> {
        let (mut time, mut video_step, mut last) = (0.0, USUAL_STEP, None::<(usize, Option<f64>)>);
        let mut first_arrival = None;
        (0..).zip(self.shots).map(move |(index, mut shot)| {
            let picture = shot.take_picture();
            if let Some((file, seconds)) = last.replace((shot.file, shot.seconds)) {
                let step = shot.seconds.zip(seconds).map(|(now, before)| now - before);
                video_step =
                    step.filter(|&step| step > 0.0 && file == shot.file).unwrap_or(video_step);
                time += if shot.place.frame.is_some() {
                    video_step
                } else {
                    self.playback.stills_per_second.recip()
                };
            }
            if self.live.is_some() {
                time = start.elapsed().as_secs_f64();
            } else if self.playback.paced {
                let played = first_arrival.get_or_insert_with(Instant::now).elapsed();
                thread::sleep(Duration::from_secs_f64(time).saturating_sub(played));
            }
            let number = shot.place.frame.unwrap_or(index);
            Frame { path: shot.place.path, number, time, picture, arrival: Instant::now() }
        })
    }
}
