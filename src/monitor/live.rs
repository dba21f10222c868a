//! Reads a camera or a stream, and reopens it when it hangs or ends.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroU64;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, bounded, select};

use super::Playback;
use super::source::{Arrival, Feed, Frame, Reader};
use super::stop::Stop;
use crate::data::{Stopper, Video, require_ffmpeg};
use crate::text::shown;
use crate::{Error, Result};

/// The first and the longest wait before a source is reopened.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(5)];
/// The least silence after which a source counts as hung, before its first frame and after it.
const HANG: [Duration; 2] = [Duration::from_secs(15), Duration::from_secs(5)];

pub struct LiveInput {
    name: OsString,
    camera: String,
    channel: usize,
    options: Vec<String>,
    track: Option<usize>,
    every: NonZeroU64,
    /// Whether its end is a fault, as a camera's is. Standard input and a generator just end.
    pub reopens: bool,
    /// Ending a pipe's reader would end its writer, so a silent pipe is left open.
    is_pipe: bool,
    /// One source that cannot be opened at all is most likely misnamed.
    is_alone: bool,
}

impl LiveInput {
    pub fn is_live(name: &OsStr, playback: &Playback) -> bool {
        match Path::new(name).metadata() {
            _ if playback.input_format.is_some() => true,
            Ok(found) => !found.is_file() && !found.is_dir(),
            Err(_) => name.to_string_lossy().contains("://"),
        }
    }

    /// A feed for each name. Its camera is that name, with a number if two would look alike.
    pub fn feeds(names: &[OsString], playback: &Playback) -> Result<Vec<Feed>> {
        let tracks = playback.cameras.tracks();
        if tracks.len() > 1 || tracks.len() < playback.cameras.0.len() {
            let problem = "a camera or a stream gives one track, by its number";
            return Err(Error::invalid(problem, "give one number, or none"));
        }
        let feed = |(index, name): (usize, &OsString)| {
            let (path, mut camera) = (Path::new(name), shown(name));
            if !Self::is_live(name, playback) {
                path.metadata().map_err(Error::io("open", path))?;
                let problem = format!("{camera} cannot share a monitor with a camera or a stream");
                return Err(Error::invalid(problem, "run another monitor for the files"));
            }
            require_ffmpeg(path)?;
            if names.iter().filter(|other| shown(other) == camera).count() > 1 {
                camera += &format!(" ({})", index + 1);
            }
            let format = playback.input_format.as_deref();
            let is_inherited = ["-", "pipe:", "/dev/stdin", "/dev/fd/", "/proc/"]
                .iter()
                .any(|it| name.as_encoded_bytes().starts_with(it.as_bytes()));
            let input = Self {
                name: name.clone(),
                camera: camera.clone(),
                channel: index,
                options: options(name, playback),
                track: tracks.first().copied(),
                every: playback.every,
                reopens: !is_inherited && format != Some("lavfi") && !path.is_file(),
                is_pipe: is_inherited || is_pipe(path),
                is_alone: names.len() == 1,
            };
            Ok(Feed {
                camera: Some(camera),
                reader: Reader::Live(input),
                drops: true,
                can_stall: true,
            })
        };
        names.iter().enumerate().map(feed).collect()
    }

    /// Delivers frames with the time since `start`, until the source ends for good or `stop` comes.
    pub fn read(
        &self,
        start: Instant,
        timeout: Duration,
        stop: &Stop,
        deliver: &dyn Fn(Arrival) -> bool,
    ) {
        let (mut has_worked, mut wait) = (false, BACK_OFF[0]);
        loop {
            let opened = Instant::now();
            let Ending { failure, has_frames, is_finite } =
                self.read_once(start, timeout, stop, deliver);
            has_worked |= has_frames;
            if stop.comes_within(Duration::ZERO) {
                return;
            }
            let is_final =
                !self.reopens || (is_finite && failure.is_none()) || (self.is_alone && !has_worked);
            let cause = match failure {
                Some(Error::Unreadable { cause, .. }) if !is_final => {
                    format!("the source has failed: {cause}")
                }
                failure => {
                    failure
                        .into_iter()
                        .for_each(|error| _ = deliver(self.frame(0, start, Err(error))));
                    "the source has ended".into()
                }
            };
            if has_frames && opened.elapsed() > BACK_OFF[1] {
                wait = BACK_OFF[0];
            }
            if !deliver(Arrival::End { cause, is_final }) || is_final || stop.comes_within(wait) {
                return;
            }
            wait = BACK_OFF[1].min(2 * wait);
        }
    }

    fn read_once(
        &self,
        start: Instant,
        timeout: Duration,
        stop: &Stop,
        deliver: &dyn Fn(Arrival) -> bool,
    ) -> Ending {
        let mut ending = Ending::default();
        let mut video = match Video::live(&self.name, self.options.clone(), self.track, self.every)
        {
            Ok(video) => video,
            Err(error) => return Ending { failure: Some(error), ..ending },
        };
        let ((beat, beats), ffmpeg) = (bounded(1), video.stopper());
        let limits =
            HANG.map(|least| if self.is_pipe { Duration::MAX } else { least.max(3 * timeout) });
        let has_hung = thread::scope(|scope| {
            let guard = scope.spawn(|| end_on_silence(&ffmpeg, &beats, limits, stop));
            for mut shot in video.by_ref() {
                let is_wanted = match (shot.take_picture(), shot.place.frame) {
                    (Err(notice @ Error::LeftOut(_)), _) => deliver(Arrival::Notice(notice)),
                    (Err(failure), None) => ending.failure.replace(failure).is_none(),
                    (picture, number) => {
                        ending.has_frames = true;
                        beat.try_send(()).ok();
                        deliver(self.frame(number.unwrap_or(0), start, picture))
                    }
                };
                if !is_wanted {
                    break;
                }
            }
            drop(beat);
            guard.join().unwrap_or(false)
        });
        let hang = has_hung.then(|| Error::unreadable(&self.camera, "it hangs"));
        Ending { failure: hang.or(ending.failure), is_finite: video.is_finite(), ..ending }
    }

    fn frame(&self, number: u64, start: Instant, picture: Result<image::DynamicImage>) -> Arrival {
        let (path, camera) = (shown(&self.name).into(), Some(self.camera.clone()));
        let time = start.elapsed().as_secs_f64();
        Arrival::Frame(Frame {
            path,
            camera,
            channel: self.channel,
            number,
            time,
            picture,
            arrival: Instant::now(),
        })
    }
}

/// How one opening of a source went.
#[derive(Default)]
struct Ending {
    failure: Option<Error>,
    has_frames: bool,
    is_finite: bool,
}

/// Ends ffmpeg when `stop` comes or `beats` stay away. Returns whether they did.
fn end_on_silence(
    ffmpeg: &Stopper,
    beats: &Receiver<()>,
    limits: [Duration; 2],
    stop: &Stop,
) -> bool {
    let mut limit = limits[0];
    let has_hung = loop {
        select! {
            recv(beats) -> beat => if beat.is_err() { return false } else { limit = limits[1] },
            recv(stop.stopped) -> _ => break false,
            default(limit) => break true,
        }
    };
    ffmpeg.stop();
    has_hung
}

/// ffmpeg's options for a source. The user's replace ours.
fn options(name: &OsStr, playback: &Playback) -> Vec<String> {
    let format = playback.input_format.as_deref();
    let mut ours = vec![("analyzeduration", "200000")];
    if name.to_string_lossy().to_lowercase().starts_with("rtsp") {
        // UDP loses packets. The timeout is in microseconds.
        ours.extend([("rtsp_transport", "tcp"), ("timeout", "5000000")]);
    }
    // ffmpeg asks a Mac's camera for 29.97 frames a second, which few offer.
    ours.extend((format == Some("avfoundation")).then_some(("framerate", "30")));
    ours.extend(format.map(|format| ("f", format)));
    let theirs =
        playback.input_options.iter().map(|(key, value)| (key.trim_start_matches('-'), &**value));
    ours.retain(|our| theirs.clone().all(|their| their.0 != our.0));
    ours.into_iter()
        .chain(theirs)
        .flat_map(|(key, value)| [format!("-{key}"), value.into()])
        .collect()
}

#[cfg(unix)]
fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| std::os::unix::fs::FileTypeExt::is_fifo(&it.file_type()))
}

#[cfg(not(unix))]
fn is_pipe(path: &Path) -> bool {
    path.to_string_lossy().starts_with(r"\\.\pipe\")
}
