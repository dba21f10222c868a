//! Videos, cameras and streams, decoded by the `ffmpeg` program.

mod damage;
mod header;
mod log;
mod process;
mod request;

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::PipeWriter;
use std::num::NonZeroU64;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use damage::{Judge, Verdict};
use header::Header;
use image::DynamicImage;
use log::Event;
use process::{Ffmpeg, no_ffmpeg};
pub(crate) use process::{Stopper, require_ffmpeg};
use request::Request;

use super::shot::Content;
use super::{Place, Shot};
use crate::text::shown;
use crate::{Error, Result};

/// A frame is logged before it is written, so this wait ends at once unless the log's form has changed.
const LOG_WAIT: Duration = Duration::from_secs(30);

/// The frames of one track, in order. If the source fails, one unreadable shot ends them.
///
/// A file is decoded on all cores until the first sign of damage, and from there on one.
pub(crate) struct Video {
    place: Place,
    every: NonZeroU64,
    request: Request,
    run: Run,
    /// Shots that come before any that are still to be judged.
    ready: VecDeque<Shot>,
    /// The number after that of the last frame that was given.
    next_number: u64,
    has_started: bool,
}

/// One run of ffmpeg, and what has been read of it.
struct Run {
    ffmpeg: Ffmpeg,
    /// From the end of the header on.
    judge: Option<Judge>,
    header: Header,
    pictures: VecDeque<DynamicImage>,
    first_error: Option<String>,
    container_error: Option<String>,
    lost_its_start: bool,
    has_ended: bool,
}

impl Video {
    /// One in `every` frames of a file. Without a `track` it takes the default, and names the others.
    pub fn file(path: &Path, track: Option<usize>, every: NonZeroU64) -> Result<Self> {
        Self::open(Place::of(path), Request::file(path, track, every), Stdio::null())
    }

    /// The frames of a camera or a stream, with these of ffmpeg's input options.
    pub fn live(
        source: &OsStr,
        options: Vec<String>,
        track: Option<usize>,
        every: NonZeroU64,
    ) -> Result<Self> {
        let place = Place::of(Path::new(&shown(source)));
        Self::open(place, Request::new(source, options, track, every), Stdio::inherit())
    }

    /// Every frame of what is written to the pipe, with these input options and its own times.
    pub(super) fn piped(place: Place, options: &str) -> Result<(Self, PipeWriter)> {
        let options = format!("-copyts -fflags +nofillin -protocol_whitelist pipe {options}");
        let options = options.split(' ').map(String::from).collect();
        let request = Request::new("pipe:0".as_ref(), options, Some(0), NonZeroU64::MIN);
        let (reader, writer) = std::io::pipe().map_err(no_ffmpeg(&place.path))?;
        Ok((Self::open(place, request, reader.into())?, writer))
    }

    /// The number of video tracks in a file, which is zero if ffmpeg cannot open it.
    pub fn track_count(path: &Path) -> usize {
        Self::file(path, None, NonZeroU64::MIN).map_or(0, |mut video| {
            video.run.read_header(&video.request);
            video.run.header.track_count()
        })
    }

    pub fn stopper(&self) -> Stopper {
        self.run.ffmpeg.stopper.clone()
    }

    /// Whether any frame so far was coded out of its order.
    pub(super) fn reorders(&self) -> bool {
        self.run.judge.as_ref().is_some_and(|judge| judge.reorders)
    }

    /// Whether the source has a duration, as a file on a server does.
    pub fn is_finite(&self) -> bool {
        self.run.header.is_finite
    }

    fn open(place: Place, request: Request, input: Stdio) -> Result<Self> {
        let (run, every) = (Run::start(&place, &request, input)?, request.stride);
        Ok(Self {
            place,
            every,
            request,
            run,
            ready: VecDeque::new(),
            next_number: 0,
            has_started: false,
        })
    }

    /// Reads the header, and settles which track is decoded.
    fn start(&mut self) -> Result<()> {
        self.run.read_header(&self.request);
        let header = self.run.header.clone();
        let default = if self.request.is_file { header.default_track() } else { header.track() };
        let Some(track) = self.request.track.or(default) else { return Ok(()) };
        let others =
            (0..header.track_count()).filter(|&it| it != track && self.request.track.is_none());
        for other in others {
            let notice =
                format!("camera {other} of {}: choose a camera, or take all cameras", self.place);
            self.ready.push_back(Shot::failed(self.place.clone(), Error::LeftOut(notice)));
        }
        self.place.camera.get_or_insert_with(|| track.to_string());
        (self.request.track, self.request.is_deep_rgb) = (Some(track), header.is_deep_rgb(track));
        let is_another = self.run.judge.is_some() && header.track() != Some(track);
        if self.request.is_file && (is_another || self.request.is_deep_rgb) {
            self.restart()
        } else {
            Ok(())
        }
    }

    fn restart(&mut self) -> Result<()> {
        self.run = Run::start(&self.place, &self.request, Stdio::null())?;
        self.run.read_header(&self.request);
        Ok(())
    }

    /// Reads one more picture, and the log up to its frame.
    fn advance(&mut self) -> Result<()> {
        let picture = self.run.ffmpeg.picture();
        let is_last = picture.is_none();
        self.run.pictures.extend(picture);
        while let Ok(event) = self.run.ffmpeg.events.recv_timeout(LOG_WAIT) {
            let is_frame = matches!(event, Event::Frame(_));
            if !self.request.is_careful && !is_frame && !matches!(event, Event::Error(_)) {
                let (stride, first) = (NonZeroU64::MIN, self.next_number);
                self.request = Request { is_careful: true, stride, first, ..self.request.clone() };
                return self.restart();
            }
            let decoded = self.run.judge.as_ref().map_or(0, |judge| judge.decoded);
            self.run.take(event);
            if is_frame && !is_last && self.request.writes(decoded) {
                return Ok(());
            }
        }
        self.run.has_ended = true;
        let ended_well = is_last && self.run.ffmpeg.finish();
        let last_error = self.run.judge.as_mut().and_then(Judge::finish);
        self.collect();
        let failure =
            self.failure(ended_well, last_error).map(|cause| self.without_secrets(&cause));
        self.ready.extend(failure.map(|cause| Shot::damaged(self.place.clone(), cause)));
        Ok(())
    }

    /// Makes shots of the frames that have their verdicts.
    fn collect(&mut self) {
        let Some(judge) = &mut self.run.judge else { return };
        for Verdict { number, decoded, seconds, damage } in judge.verdicts.drain(..) {
            let is_written = decoded.is_some_and(|decoded| self.request.writes(decoded));
            let picture = is_written.then(|| self.run.pictures.pop_front()).flatten();
            let Some(number) = number else { continue };
            let is_wanted =
                (is_written && self.request.stride == self.every) || number % self.every == 0;
            let content = match (damage, picture) {
                _ if number < self.next_number || !is_wanted => continue,
                (Some(cause), _) if is_written || decoded.is_none() => {
                    Content::damaged(format!("the video is damaged here ({cause})"))
                }
                (None, Some(picture)) => Content::Decoded(picture),
                _ => continue,
            };
            if self.next_number == 0
                && self.request.is_file
                && (self.run.lost_its_start || judge.lost_its_start)
            {
                let notice = format!("the start of {}, up to its first key frame", self.place);
                self.ready.push_back(Shot::failed(self.place.clone(), Error::LeftOut(notice)));
            }
            self.next_number = number + 1;
            self.ready.push_back(Shot::new(
                Place { frame: Some(number), ..self.place.clone() },
                seconds,
                content,
            ));
        }
    }

    /// What went wrong that no frame has told of, once they have ended.
    fn failure(&mut self, ended_well: bool, last_error: Option<String>) -> Option<String> {
        let (first, damage) =
            (self.run.first_error.take(), self.run.container_error.take().or(last_error));
        Some(match (first, damage) {
            (Some(error), _) if error.contains("fps_mode") => "it takes ffmpeg 5.1 or later".into(),
            (Some(error), _) | (_, Some(error)) if self.next_number == 0 => {
                let what = if self.request.is_file { "finds no video in" } else { "cannot open" };
                format!("ffmpeg {what} it ({error})")
            }
            _ if !self.run.pictures.is_empty() => {
                "this version of ffmpeg does not log its frames".into()
            }
            (_, Some(error)) => format!("it is cut short or damaged ({error})"),
            (Some(error), _) if !ended_well => format!("ffmpeg failed before the end ({error})"),
            _ if !ended_well => "ffmpeg was stopped before the end".into(),
            _ if self.next_number == 0 => "it has no frames".into(),
            _ => return None,
        })
    }

    /// ffmpeg's messages repeat the input's address and its options.
    fn without_secrets(&self, message: &str) -> String {
        let message =
            message.replace(&*self.request.input.to_string_lossy(), &shown(&self.place.path));
        let is_secret = |key: &str| {
            ["pass", "key", "header", "cookie", "auth", "token"].iter().any(|it| key.contains(it))
        };
        let secrets =
            self.request.options.windows(2).filter(|it| is_secret(&it[0]) && !it[1].is_empty());
        secrets.fold(message, |message, option| message.replace(&option[1], "..."))
    }
}

impl Run {
    fn start(place: &Place, request: &Request, input: Stdio) -> Result<Self> {
        let mut command = request.frames();
        command.stdin(input);
        Ok(Self {
            ffmpeg: Ffmpeg::start(command).map_err(no_ffmpeg(&place.path))?,
            judge: None,
            header: Header::default(),
            pictures: VecDeque::new(),
            first_error: None,
            container_error: None,
            lost_its_start: false,
            has_ended: false,
        })
    }

    /// Waits until ffmpeg has opened its input, or has failed to.
    fn read_header(&mut self, request: &Request) {
        while let Ok(event) = self.ffmpeg.events.recv() {
            let Event::Header(header) = event else {
                self.take(event);
                continue;
            };
            self.judge = Some(Judge::new(&header.decoder, request.expiry(&header.decoder)));
            self.header = header;
            return;
        }
    }

    fn take(&mut self, event: Event) {
        match (event, &mut self.judge) {
            (Event::LateStart, _) => self.lost_its_start = true,
            (Event::Error(error), _) => _ = self.first_error.get_or_insert(error),
            (Event::ContainerError(error), _) => _ = self.container_error.get_or_insert(error),
            (event, Some(judge)) => judge.take(event),
            (_, None) => {}
        }
    }
}

impl Iterator for Video {
    type Item = Shot;

    fn next(&mut self) -> Option<Shot> {
        while self.ready.is_empty() && !self.run.has_ended {
            let is_first = !std::mem::replace(&mut self.has_started, true);
            if let Err(error) = if is_first { self.start() } else { self.advance() } {
                self.run.has_ended = true;
                self.ready.push_back(Shot::failed(self.place.clone(), error));
            }
            self.collect();
        }
        self.ready.pop_front()
    }
}
