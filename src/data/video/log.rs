//! Reads ffmpeg's log as events.
//!
//! With `-debug_ts` the decoder logs each frame itself, so its errors and its frames stay in order
//! however far it runs ahead of the filters. The container's reader may be further ahead still, so its
//! trouble is placed by a packet's time.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use super::header::Header;

/// The H.264 messages that mean wrong pixels. That decoder also reports much that harms none.
const H264_DAMAGE: [&str; 4] = [
    "concealing",
    "error while decoding MB",
    "Missing reference picture",
    "reference picture missing",
];
/// The H.264 messages for a picture that is lost.
const H264_LOSS: [&str; 3] =
    ["decode_slice_header error", "Invalid NAL unit size", "Error splitting the input"];
/// Other decoders' messages for that.
const LOSS: [&str; 6] = [
    "Error while decoding stream",
    "Decoding error",
    "Error submitting packet",
    "Could not find ref",
    "Error constructing the frame RPS",
    "PPS id out of range",
];
/// Other decoders' messages about metadata.
const HARMLESS: [&str; 8] =
    ["SEI", "VUI", "APP fields", "EXIF", "TIFF header", "ICC", "NALU: 39", "NALU: 40"];

#[derive(Debug)]
pub enum Event {
    Header(Header),
    Frame(Frame),
    /// The decoder could not read part of a picture.
    Damage(String),
    /// The decoder marks its next frame as damaged.
    CorruptFrame,
    /// The decoder gave up on a packet.
    Loss(String),
    /// The container lost bytes in a packet, which may harm the frames from this time on.
    CorruptPacket(Option<i64>),
    /// The container lost packets before the one with this time.
    Gap(Option<i64>),
    /// The container cannot be read somewhere.
    ContainerError(String),
    /// The stream begins with packets that refer to earlier ones.
    LateStart,
    /// An error that is not about one picture.
    Error(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// In the units of the packets' times.
    pub time: Option<i64>,
    pub seconds: Option<f64>,
    /// Whether decoding can start here. That may be the start of a gradual refresh.
    pub is_key: bool,
    pub is_predicted: bool,
    pub is_reordered: bool,
}

/// Passes on the log's events until it ends.
pub fn follow(log: impl Read, mut send: impl FnMut(Event)) {
    let mut lines = BufReader::new(log)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned());
    // ffmpeg tries every stream's decoder here, and reports the same errors again when it decodes.
    let (mut header, mut is_after_gap) = (Header::default(), false);
    let mut corrupt = HashSet::new();
    for line in lines.by_ref() {
        let (_, level, text) = parts(&line);
        corrupt.extend(corrupt_packet(text));
        if level == "info" && header.read(text) {
            send(Event::Header(header.clone()));
            break;
        } else if text.contains("non-existing PPS") || text.contains("PPS id out of range") {
            send(Event::LateStart);
        } else if matches!(level, "error" | "fatal") {
            send(Event::Error(text.into()));
        }
    }

    let mut is_corrupt = false;
    for line in lines {
        let (source, level, text) = parts(&line);
        let is_error = matches!(level, "error" | "fatal");
        let is_from = |name: &str| source.contains(&format!("[{name} @"));
        if text.contains("decoder -> ") {
            send(Event::Frame(frame(text)));
        } else if text.contains("demuxer+ffmpeg -> ") && text.contains("type:video") {
            let [shown, decoded] = ["pkt_pts:", "pkt_dts:"].map(|name| number(text, name));
            if std::mem::take(&mut is_corrupt) {
                // A key frame between the two times must not pass for the end of the damage.
                send(Event::CorruptPacket(decoded));
                send(Event::CorruptPacket(shown));
            }
            if std::mem::take(&mut is_after_gap) {
                send(Event::Gap(shown.or(decoded)));
            }
        } else if text.contains("demuxer -> ") && text.contains("type:video") {
            let times = [number(text, "pkt_dts:"), None];
            is_corrupt = times.iter().any(|&time| corrupt.remove(&(header.stream, time)));
        } else if let Some(packet) = corrupt_packet(text) {
            corrupt.insert(packet);
        } else if text.contains("corrupt decoded frame") {
            // HEVC's decoder passes the mark on from frame to frame, even after a refresh.
            if header.decoder != "hevc" {
                send(Event::CorruptFrame);
            }
        } else if text.contains("RTP: missed") {
            is_after_gap = true;
        } else if is_from(&header.decoder) || source.contains("[dec:") || text.starts_with(LOSS[0])
        {
            trouble(&header.decoder, is_error, text).into_iter().for_each(&mut send);
        } else if is_error && (is_from(&header.demuxer) || source.starts_with("[in#")) {
            is_after_gap = true;
            send(Event::ContainerError(text.into()));
        } else if is_error && !source.contains("image2pipe") {
            send(Event::Error(text.into()));
        }
    }
}

/// The stream and the time in `Packet corrupt (stream = 0, dts = 3600)`. ffmpeg's later message about
/// the same packet can come with its neighbour.
fn corrupt_packet(text: &str) -> Option<(usize, Option<i64>)> {
    let (stream, time) = text.strip_prefix("Packet corrupt (stream = ")?.split_once(", dts = ")?;
    Some((stream.parse().ok()?, time.split(')').next()?.parse().ok()))
}

/// What a decoder's message means for its pictures.
fn trouble(decoder: &str, is_error: bool, text: &str) -> Option<Event> {
    let has = |messages: &[&str]| messages.iter().any(|message| text.contains(message));
    let (is_loss, is_damage) = match decoder {
        "h264" => (has(&H264_LOSS), has(&H264_DAMAGE)),
        _ => (has(&LOSS), (is_error && !has(&HARMLESS)) || text.contains("concealing")),
    };
    is_loss.then(|| Event::Loss(text.into())).or(is_damage.then(|| Event::Damage(text.into())))
}

fn frame(line: &str) -> Frame {
    // The first two are ffmpeg 5's and 6's names.
    let time = ["frame_pts:", "best_effort_ts:", "pts:"].iter().find_map(|name| number(line, name));
    let unit = field(line, "time_base:").and_then(|fraction| {
        let (above, below) = fraction.split_once('/')?;
        above.parse::<f64>().ok().zip(below.parse::<f64>().ok())
    });
    let seconds = time.zip(unit).map(|(time, (above, below))| time as f64 * above / below);
    // `AVPictureType` has 2 for P and 3 for B.
    let kind = number(line, "frame_type:");
    Frame {
        time,
        seconds: seconds.filter(|it| it.is_finite()).map(|it| (1e6 * it).round() / 1e6),
        is_key: number(line, "keyframe:") == Some(1),
        is_predicted: matches!(kind, Some(2 | 3)),
        is_reordered: kind == Some(3),
    }
}

/// Divides a line of the form `[source] [level] text`, which may have any number of sources. A line
/// has none of them when another thread's message was under way.
fn parts(line: &str) -> (&str, &str, &str) {
    let mut rest = line;
    while let Some((tag, text)) = rest.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        if ["info", "warning", "error", "fatal"].contains(&tag) {
            return (&line[..line.len() - rest.len()], tag, text.trim());
        }
        rest = text;
    }
    ("", "", line.trim())
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split(' ').find_map(|word| word.strip_prefix(name))
}

fn number(text: &str, name: &str) -> Option<i64> {
    field(text, name)?.parse().ok()
}
