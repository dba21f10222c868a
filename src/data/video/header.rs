//! What ffmpeg's log says of its input, before it decodes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The input's video tracks, and how ffmpeg reads the one that it has chosen.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// By the number of their stream. A cover picture is not a track.
    tracks: BTreeMap<usize, Track>,
    /// The stream that is decoded.
    pub stream: usize,
    /// ffmpeg's names for the container's reader and for the decoder, which tag their messages.
    pub demuxer: String,
    pub decoder: String,
    /// Whether the input has a duration, as a file does and a camera does not.
    pub is_finite: bool,
    is_mapping: bool,
}

#[derive(Clone, Copy, Debug)]
struct Track {
    is_default: bool,
    pixels: u64,
    is_deep_rgb: bool,
}

impl Header {
    /// Takes the next line, and returns whether that was the header's last.
    pub fn read(&mut self, line: &str) -> bool {
        let stream = line.strip_prefix("Stream #0:").and_then(|rest| {
            let digits = rest.find(|it: char| !it.is_ascii_digit())?;
            Some((rest[..digits].parse().ok()?, &rest[digits..]))
        });
        if let Some((stream, mapping)) = stream.filter(|_| self.is_mapping) {
            // Such as ` -> #0:0 (av1 (libdav1d) -> pam (native))`.
            let mut names = mapping.split(['(', ')']).skip(1).map(str::trim);
            let (codec, decoder) = (names.next(), names.next().filter(|&it| it != "native"));
            (self.stream, self.decoder) = (stream, decoder.or(codec).unwrap_or_default().into());
            return true;
        }
        if let Some((stream, about)) = stream.filter(|(_, about)| about.contains(": Video: ")) {
            self.tracks
                .extend((!about.contains("(attached pic)")).then(|| (stream, Track::of(about))));
        } else if let Some(rest) = line.strip_prefix("Input #0, ") {
            self.demuxer = rest.split(", from '").next().unwrap_or_default().into();
        }
        self.is_finite |= line.starts_with("Duration: ") && !line.starts_with("Duration: N/A");
        self.is_mapping |= line == "Stream mapping:";
        false
    }

    pub fn track_count(&self) -> usize {
        self.tracks.len()
    }

    /// The number of the track that is decoded.
    pub fn track(&self) -> Option<usize> {
        self.tracks.keys().position(|&stream| stream == self.stream)
    }

    /// The track that is marked as the default. Among equals, it is the first of the largest.
    pub fn default_track(&self) -> Option<usize> {
        let tracks = self.tracks.values().enumerate();
        tracks.min_by_key(|(_, it)| Reverse((it.is_default, it.pixels))).map(|(number, _)| number)
    }

    /// Whether a track has 16 bits a colour, of which a camera may fill only the low ones.
    pub fn is_deep_rgb(&self, track: usize) -> bool {
        self.tracks.values().nth(track).is_some_and(|track| track.is_deep_rgb)
    }
}

impl Track {
    /// Reads a description such as `h264 (High), yuv420p(tv), 1280x720 [SAR 1:1], 25 fps (default)`.
    fn of(about: &str) -> Self {
        let mut words = about.split(", ").skip(1).filter_map(|it| it.split([' ', '(']).next());
        let deep = ["rgb48", "bgr48", "rgba64", "bgra64", "gbrp16", "gbrap16"];
        let is_deep_rgb = words.clone().any(|word| deep.iter().any(|it| word.starts_with(it)));
        let pixels = words.find_map(|word| {
            let (width, height) = word.split_once('x')?;
            width.parse::<u64>().ok()?.checked_mul(height.parse().ok()?)
        });
        Self { is_default: about.contains("(default)"), pixels: pixels.unwrap_or(0), is_deep_rgb }
    }
}
