//! A topic of video packets. They go to ffmpeg as an IVF stream, with their numbers as their times.

use std::collections::VecDeque;
use std::io::Write;
use std::num::NonZeroU64;
use std::sync::mpsc;
use std::thread;

use super::Item;
use crate::data::shot::{Content, Shots};
use crate::data::{Place, Shot, Video};

/// The frames a second in the IVF header. ffmpeg would take a longer step for a jump in time.
const RATE: u32 = 25;

/// How far a B-frame's packet may lie from its turn.
const REORDERING: u64 = 17;

/// IVF's code for a message's format, if that is one of video.
pub fn codec(format: &str) -> Option<&'static [u8; 4]> {
    match &*format.trim().to_lowercase() {
        "h264" => Some(b"H264"),
        "h265" | "hevc" => Some(b"HEVC"),
        "vp8" => Some(b"VP80"),
        "vp9" => Some(b"VP90"),
        "av1" => Some(b"AV01"),
        _ => None,
    }
}

pub fn shots(
    place: Place,
    codec: &'static [u8; 4],
    items: impl Iterator<Item = Item> + Send + 'static,
    every: NonZeroU64,
) -> Shots {
    // ffmpeg knows no IVF code for HEVC.
    let options = if codec == b"HEVC" { "-f ivf -c:v hevc" } else { "-f ivf" };
    let (mut video, mut pipe) = match Video::piped(place.clone(), options) {
        Ok(opened) => opened,
        Err(error) => return Box::new([Shot::failed(place, error)].into_iter()),
    };
    let ((stamp, stamped), (report, reported)) = (mpsc::channel(), mpsc::channel());
    let topic = place.clone();
    thread::spawn(move || {
        // The version and the header's length; no size; the time base; no count of frames.
        let header = [b"DKIF\0\0\x20\0", &codec[..], &[0; 4], &RATE.to_le_bytes(), &[1, 0, 0, 0]];
        pipe.write_all(&[&header.concat()[..], &[0; 8]].concat())?;
        for item in items {
            match item {
                Item::Image { number, seconds, message: Ok(message), .. } => {
                    stamp.send((number, seconds)).ok();
                    let length = (message.data.len() as u32).to_le_bytes();
                    pipe.write_all(&[&length[..], &number.to_le_bytes(), &message.data].concat())?;
                }
                Item::Image { number, message: Err(cause), .. } => {
                    let place = Place { frame: Some(number), ..topic.clone() };
                    report.send(Shot::damaged(place, cause)).ok();
                }
                Item::Damage(cause) => _ = report.send(Shot::damaged(topic.clone(), cause)),
            }
        }
        std::io::Result::Ok(())
    });

    let mut packets = Packets {
        topic: place,
        waiting: VecDeque::new(),
        reorders: false,
        is_first: true,
        has_failed: false,
    };
    let shots = std::iter::from_fn(move || Some((video.next()?, video.reorders())));
    let frames = shots.map(Some).chain([None]).flat_map(move |next| {
        let (shot, reorders) = next.unzip();
        packets.reorders |= reorders == Some(true);
        packets.waiting.extend(stamped.try_iter());
        packets.account_for(shot)
    });
    let frames = frames.filter(move |shot| shot.place.frame.is_none_or(|it| it % every == 0));
    Box::new(frames.chain(reported))
}

/// Pairs ffmpeg's frames with the packets that it was given, so that none is lost in silence.
struct Packets {
    topic: Place,
    /// The number and the stamp of each packet that has given no frame yet.
    waiting: VecDeque<(u64, f64)>,
    /// Whether the video has B-frames.
    reorders: bool,
    is_first: bool,
    has_failed: bool,
}

impl Packets {
    /// Takes ffmpeg's next shot, or `None` at the end. Returns it after the packets that it shows lost.
    fn account_for(&mut self, shot: Option<Shot>) -> Vec<Shot> {
        if self.has_failed {
            return Vec::new();
        }
        let Some(mut shot) = shot else { return self.lost_before(u64::MAX) };
        let Some(number) = shot.seconds.map(|it| (it * f64::from(RATE)).round() as u64) else {
            self.has_failed = shot.place.frame.is_none();
            return Vec::from_iter(self.has_failed.then_some(shot));
        };
        // A reordered frame takes the oldest stamp, since its own packet came before or after its turn.
        let first = self.waiting.front().map_or(number, |it| it.0);
        let is_reordered = self.reorders && number < first + REORDERING && !self.is_first;
        let mut shots = if is_reordered { Vec::new() } else { self.lost_before(number) };
        (shot.place.frame, shot.seconds) = self.waiting.pop_front().unzip();
        self.is_first = false;
        shots.push(shot);
        shots
    }

    fn lost_before(&mut self, number: u64) -> Vec<Shot> {
        let count = self.waiting.iter().take_while(|it| it.0 < number).count();
        let lost = self.waiting.drain(..count).map(|(number, seconds)| {
            let place = Place { frame: Some(number), ..self.topic.clone() };
            Shot::new(place, Some(seconds), Content::damaged("its packet gives no picture"))
        });
        lost.collect()
    }
}
