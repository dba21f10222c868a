//! Plays files to a monitor, with a time for each frame.

use std::thread;
use std::time::{Duration, Instant};

use super::source::{Arrival, Feed, Frame, Reader};
use super::{Playback, USUAL_STEP};
use crate::Error;
use crate::data::{Footage, Place, Shot, Shots};

/// The longest gap between two frames that is played or counted.
const LONGEST_STEP: f64 = 86_400.0;

/// Several cameras of the same files play side by side.
pub fn feeds(footage: &Footage, playback: &Playback) -> Vec<Feed> {
    let feed = |camera, frames| Feed {
        camera,
        reader: Reader::Files(frames),
        drops: playback.paced,
        can_stall: playback.paced,
    };
    let cameras = footage.by_camera();
    if cameras.len() < 2 {
        return vec![feed(None, Box::new(timed(0, footage.each_shot(), playback)))];
    }
    let cameras = (0..)
        .zip(cameras)
        .map(|(channel, (camera, shots))| (camera, timed(channel, shots, playback)));
    if playback.paced {
        return cameras.map(|(camera, frames)| feed(Some(camera), Box::new(frames))).collect();
    }
    let mut cameras: Vec<_> = cameras.map(|(_, frames)| frames.peekable()).collect();
    let merged = std::iter::from_fn(move || {
        let time = |next: &Arrival| if let Arrival::Frame(frame) = next { frame.time } else { 0.0 };
        let waiting = cameras.iter_mut().filter_map(|frames| Some((time(frames.peek()?), frames)));
        waiting.min_by(|a, b| a.0.total_cmp(&b.0))?.1.next()
    });
    vec![feed(None, Box::new(merged))]
}

/// Decodes the frames. Each file's time goes on from where the one before it ended.
pub fn timed(
    channel: usize,
    shots: Shots,
    playback: &Playback,
) -> impl Iterator<Item = Arrival> + Send + use<> {
    let (paced, still_step) = (playback.paced, playback.stills_per_second.recip());
    let (mut time, mut video_step, mut start) = (None, USUAL_STEP, None);
    let mut last = None;
    (0..).zip(shots).map(move |(index, mut shot)| {
        let picture = match shot.take_picture() {
            Err(notice @ Error::LeftOut(_)) => return Arrival::Notice(notice),
            picture => picture,
        };
        let Shot { place: Place { path, frame, camera }, seconds, .. } = shot;
        let before = last.replace((path.clone(), seconds));
        let before = before.filter(|before| before.0 == path).and_then(|before| before.1);
        let step = seconds.zip(before).map(|(now, before)| now - before);
        video_step = step.filter(|&step| step > 0.0).unwrap_or(video_step).min(LONGEST_STEP);
        let step = if camera.is_some() { video_step } else { still_step };
        let now = *time.insert(time.map_or(0.0, |time| time + step));
        if paced {
            let played = start.get_or_insert_with(Instant::now).elapsed();
            thread::sleep(Duration::from_secs_f64(now).saturating_sub(played));
        }
        Arrival::Frame(Frame {
            path,
            camera,
            channel,
            number: frame.unwrap_or(index),
            time: now,
            picture,
            arrival: Instant::now(),
        })
    })
}
