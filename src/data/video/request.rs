//! The command lines that ask ffmpeg for a source's frames, and for the places of its key frames.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::num::NonZeroU64;
use std::path::Path;
use std::process::{Command, Stdio};

use super::damage::Expiry;
use super::process;
use crate::data::MAX_PIXELS;

/// The frames that damage lasts in a stream with one key frame: the usual period of a gradual
/// refresh twice over or, for a file from any encoder but HEVC's, longer than x264's key interval.
const EXPIRY: u64 = 60;
const LONG_EXPIRY: u64 = 300;

#[derive(Clone)]
pub struct Request {
    pub input: OsString,
    pub options: Vec<String>,
    /// Whether the input can be read again.
    pub is_file: bool,
    /// Without one, ffmpeg chooses.
    pub track: Option<usize>,
    /// ffmpeg writes one in this many of the frames from `first` on.
    pub stride: NonZeroU64,
    pub first: u64,
    /// Whether to decode on one thread, which keeps errors next to their frames in the log.
    pub is_careful: bool,
    pub is_deep_rgb: bool,
}

impl Request {
    pub fn new(
        input: &OsStr,
        options: Vec<String>,
        track: Option<usize>,
        stride: NonZeroU64,
    ) -> Self {
        let input = input.into();
        Self {
            input,
            options,
            is_file: false,
            track,
            stride,
            first: 0,
            is_careful: true,
            is_deep_rgb: false,
        }
    }

    /// Neither a file's name nor its content can make ffmpeg open anything but files.
    pub fn file(path: &Path, track: Option<usize>, stride: NonZeroU64) -> Self {
        let input = OsString::from_iter([OsStr::new("file:"), path.as_os_str()]);
        let options = vec!["-protocol_whitelist".into(), "file".into()];
        Self { is_file: true, is_careful: false, ..Self::new(&input, options, track, stride) }
    }

    /// Whether ffmpeg writes the picture of the frame that it decodes as this one.
    pub fn writes(&self, decoded: u64) -> bool {
        decoded >= self.first && decoded % self.stride == 0
    }

    pub fn frames(&self) -> Command {
        let mut command = process::command();
        command.args("-loglevel repeat+level+info -debug_ts -max_pixels".split(' '));
        command.arg(MAX_PIXELS.to_string());
        if self.is_careful {
            command.args(["-threads", "1"]);
        }
        // Without this, a new HEVC decoder gives nothing from a lost frame to the next key frame.
        command.args(["-flags", "+output_corrupt"]);
        // Grey and deep frames keep their values, for the model's own bit depth.
        let colour = if self.is_deep_rgb { "rgb48be" } else { "rgb24|gray|gray16be" };
        let Self { first, stride, .. } = self;
        let filters =
            format!("select=gte(n\\,{first})*not(mod(n\\,{stride})),scale,format={colour}");
        // New filters for a new size would count from zero again.
        command.args(["-reinit_filter", "0"]);
        self.add_input(&mut command);
        command.args(["-vf", &filters]);
        command.args("-fps_mode passthrough -enc_time_base 1:1000000 -flush_packets 1".split(' '));
        command.args("-threads 1 -c:v pam -f image2pipe -".split(' '));
        command
    }

    /// Damage lasts for two key intervals, which a key frame or a gradual refresh ends in.
    pub fn expiry(&self, decoder: &str) -> Expiry {
        let file = self.is_file.then(|| self.clone());
        let usual = if self.is_file && decoder != "hevc" { LONG_EXPIRY } else { EXPIRY };
        let mut in_file = None;
        Box::new(move |so_far| {
            let in_file =
                *in_file.get_or_insert_with(|| file.as_ref().and_then(Self::key_interval));
            in_file.or(so_far).map_or(usual, |interval| 2 * interval + 2)
        })
    }

    /// The longest run of packets from one key frame to the next, found without decoding.
    fn key_interval(&self) -> Option<u64> {
        let mut command = process::command();
        self.add_input(&mut command);
        let mut child =
            command.args("-c copy -f framecrc -".split(' ')).stderr(Stdio::null()).spawn().ok()?;
        let lines = BufReader::new(child.stdout.take()?).lines().map_while(Result::ok);
        // A packet's flags are printed unless they are just those of a key frame.
        let packets = lines.filter(|line| !line.starts_with('#'));
        let keys: Vec<u64> =
            (0..).zip(packets).filter(|it| !it.1.contains("F=")).map(|it| it.0).collect();
        child.wait().ok()?;
        keys.windows(2).map(|pair| pair[1] - pair[0]).max()
    }

    fn add_input(&self, command: &mut Command) {
        command.args(&self.options).arg("-i").arg(&self.input);
        if let Some(track) = self.track {
            command.args(["-map", &format!("0:V:{track}")]);
        }
        // The log shows the output's metadata, where a title could pass for one of its lines.
        command.args("-an -sn -dn -map_metadata -1 -map_chapters -1".split(' '));
    }
}
