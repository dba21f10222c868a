//! Where a monitor's frames come from: a feed for each camera that delivers at its own pace.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Instant;

use image::DynamicImage;

use super::live::LiveInput;
use super::replay;
use super::stop::Stop;
use crate::data::{Cameras, Footage, ImageFiles};
use crate::error::within;
use crate::{Error, Result};

/// How sources are read.
#[derive(Clone, Debug, PartialEq)]
pub struct Playback {
    /// Take one in this many frames of a video or a stream.
    pub every: NonZeroU64,
    /// The tracks and topics to take.
    pub cameras: Cameras,
    /// How many still images count as a second.
    pub stills_per_second: f64,
    /// Play files at their own pace, and drop frames as from a camera.
    pub paced: bool,
    /// ffmpeg's name for the kind of input, such as `v4l2`, `avfoundation` or `dshow`.
    pub input_format: Option<String>,
    /// ffmpeg's options for a camera or a stream, each with its value.
    pub input_options: Vec<(String, String)>,
    /// The seconds without a frame from any camera, after which they are no longer reopened.
    pub give_up: f64,
}

impl Default for Playback {
    fn default() -> Self {
        Self {
            every: NonZeroU64::MIN,
            cameras: Cameras::default(),
            stills_per_second: 10.0,
            paced: false,
            input_format: None,
            input_options: Vec::new(),
            give_up: 60.0,
        }
    }
}

/// One camera or several, with the time of each frame.
pub struct Source {
    pub(super) feeds: Vec<Feed>,
    pub(super) playback: Playback,
    pub(super) stop: Stop,
}

/// What one thread reads.
pub(super) struct Feed {
    /// The camera that its frames belong to, if there is just one.
    pub camera: Option<String>,
    pub reader: Reader,
    /// Whether the source's frames come at their own pace, and whether they can fail to come.
    pub drops: bool,
    pub can_stall: bool,
}

pub(super) enum Reader {
    Files(Box<dyn Iterator<Item = Arrival> + Send>),
    Live(LiveInput),
}

/// What a feed delivers.
pub(super) enum Arrival {
    Frame(Frame),
    /// Something that is left out without being a fault.
    Notice(Error),
    /// A camera has ended for this reason.
    End {
        cause: String,
        is_final: bool,
    },
}

pub(super) struct Frame {
    pub path: PathBuf,
    pub camera: Option<String>,
    /// As in [`Line`](super::Line).
    pub channel: usize,
    pub number: u64,
    pub time: f64,
    pub picture: Result<DynamicImage>,
    pub arrival: Instant,
}

impl Source {
    /// Opens cameras, named pipes and addresses; or `-`, for paths as standard input gives them; or
    /// else what [`ImageFiles::find`] finds, one file after another.
    pub fn open(names: &[OsString], playback: Playback) -> Result<Self> {
        within("the frame rate", playback.stills_per_second, 0.001..=10_000.0)?;
        within("the time to give up after, in seconds,", playback.give_up, 0.01..=f64::INFINITY)?;
        let Playback { every, paced, ref cameras, .. } = playback;
        let feeds = match names {
            _ if names.iter().any(|name| LiveInput::is_live(name, &playback)) => {
                LiveInput::feeds(names, &playback)?
            }
            _ if !playback.input_options.is_empty() => {
                let problem = "input options are for cameras and streams, and these are files";
                return Err(Error::invalid(
                    problem,
                    "leave out the input options, or name an input format",
                ));
            }
            [name] if name == "-" => {
                let shots = Footage::from_standard_input(every, cameras.clone())?;
                let reader = Reader::Files(Box::new(replay::timed(0, shots, &playback)));
                vec![Feed { camera: None, reader, drops: paced, can_stall: true }]
            }
            _ => replay::feeds(
                &Footage::with_cameras(ImageFiles::find(names)?, every, cameras.clone())?,
                &playback,
            ),
        };
        Ok(Self { feeds, playback, stop: Stop::default() })
    }

    /// Whether its frames come at their own pace, so that some must be dropped to keep up.
    pub fn is_live(&self) -> bool {
        self.feeds.iter().any(|feed| feed.drops)
    }

    /// A way to end its [`Watch`](super::Watch) from another thread, such as a signal's handler.
    pub fn stopper(&self) -> impl Fn() + Send + use<> {
        let stop = self.stop.clone();
        move || stop.stop()
    }
}

impl Playback {
    /// The seconds that the playback itself may put between frames, at ten or more a second.
    pub(super) fn pause(&self) -> f64 {
        let stills = if self.paced { self.stills_per_second.recip() } else { 0.0 };
        (0.1 * (self.every.get() - 1) as f64).clamp(stills, 1e6)
    }
}
