//! A topic of video packets. They go to ffmpeg as an IVF stream, with their numbers as their times.

use std::collections::BTreeMap;
use std::io::Write;
use std::num::NonZeroU64;
use std::sync::mpsc;
use std::thread;

use super::Item;
use crate::data::shot::Shots;
use crate::data::{Place, Shot, Video};

/// The frames a second in the IVF header. ffmpeg would take a longer step for a jump in time.
const RATE: u32 = 25;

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
    let (video, mut pipe) = match Video::piped(place.clone(), "ivf") {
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

    let mut stamps = BTreeMap::new();
    let frames = video.filter_map(move |mut shot| {
        stamps.extend(stamped.try_iter());
        let number = shot.seconds.map(|seconds| (seconds * f64::from(RATE)).round() as u64);
        (shot.place.frame, shot.seconds) = (number, number.and_then(|it| stamps.remove(&it)));
        number.is_none_or(|number| number % every == 0).then_some(shot)
    });
    Box::new(frames.chain(reported))
}
