//! Videos, cameras and streams, decoded by the `ffmpeg` program.

mod log;

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use image::DynamicImage;
use image::codecs::pnm::PnmDecoder;

use super::{MAX_PIXELS, Place, Shot};
use crate::{Error, Result};

/// The frames of one source, in order. If the source fails, one unreadable shot ends them.
pub(crate) struct Video {
    name: PathBuf,
    input: String,
    process: Stopper,
    pictures: BufReader<ChildStdout>,
    entries: Receiver<log::Entry>,
    log: Option<JoinHandle<Option<String>>>,
    /// Whether any frame has come, and whether any was damaged.
    seen: (bool, bool),
}

/// Ends a video's decoder, from any thread.
#[derive(Clone)]
pub(crate) struct Stopper(Arc<Mutex<Child>>);

impl Stopper {
    pub fn stop(&self) {
        let mut child = self.0.lock().expect("no holder panics");
        // It may have ended already.
        child.kill().and_then(|()| child.wait()).ok();
    }
}

impl Video {
    /// Fails unless there is an ffmpeg to read `path` with.
    pub fn require_ffmpeg(path: &Path) -> Result<()> {
        ffmpeg().arg("-version").output().map(drop).map_err(|error| no_ffmpeg(path, &error))
    }

    /// Takes every `every`th frame of a file. Neither its name nor its content can make ffmpeg open
    /// anything but files.
    pub fn file(path: &Path, every: NonZeroU64) -> Result<Self> {
        let input = OsString::from_iter([OsStr::new("file:"), path.as_os_str()]);
        Self::open(path.to_owned(), &["-protocol_whitelist", "file"], &input, every, false)
    }

    /// The same from a camera or a stream, in ffmpeg's input `format`, with little buffering.
    pub fn live(source: &OsStr, format: Option<&str>, every: NonZeroU64) -> Result<Self> {
        let mut options = vec!["-analyzeduration", "200000", "-thread_type", "slice"];
        options.extend(format.into_iter().flat_map(|format| ["-f", format]));
        Self::open(without_secrets(&source.to_string_lossy()).into(), &options, source, every, true)
    }

    pub fn stopper(&self) -> Stopper {
        self.process.clone()
    }

    fn open(
        name: PathBuf,
        options: &[&str],
        input: &OsStr,
        every: NonZeroU64,
        live: bool,
    ) -> Result<Self> {
        let filters = format!("settb=AVTB,showinfo=checksum=0,select=not(mod(n\\,{every}))");
        let mut child = ffmpeg()
            .args("-nostdin -hide_banner -nostats -loglevel repeat+level+info".split(' '))
            .args(["-max_pixels", &MAX_PIXELS.to_string()])
            .args(options)
            .args([OsStr::new("-i"), input])
            .args(["-map", "0:V:0", "-vf", &filters])
            .args("-fps_mode passthrough -enc_time_base 1:1000000 -flush_packets 1".split(' '))
            .args("-threads 1 -pix_fmt rgb24 -c:v ppm -f image2pipe -".split(' '))
            .stdin(if live { Stdio::inherit() } else { Stdio::null() })
            .spawn()
            .map_err(|error| no_ffmpeg(&name, &error))?;
        let (pictures, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let (sender, entries) = mpsc::channel();
        Ok(Self {
            name,
            input: input.to_string_lossy().into_owned(),
            process: Stopper(Arc::new(Mutex::new(child))),
            pictures: BufReader::new(pictures),
            entries,
            log: Some(thread::spawn(move || log::follow(log, every.get(), live, sender))),
            seen: (false, false),
        })
    }

    fn picture(&mut self) -> Option<DynamicImage> {
        self.pictures.fill_buf().ok()?.first()?;
        DynamicImage::from_decoder(PnmDecoder::new(&mut self.pictures).ok()?).ok()
    }

    /// What went wrong that no frame has told of, once they have ended.
    fn failure(&mut self) -> Option<String> {
        let log = self.log.take()?;
        // ffmpeg closes its log last, so this waits for it to exit.
        io::copy(&mut self.pictures, &mut io::sink()).ok();
        let error = log.join().ok().flatten();
        let ended_well = self.process.0.lock().ok()?.wait().is_ok_and(|status| status.success());
        match (error, self.seen) {
            (Some(error), _) if error.contains("fps_mode") => {
                Some("it takes ffmpeg 5.1 or later".into())
            }
            (Some(error), (false, _)) => Some(format!("ffmpeg finds no video in it ({error})")),
            (Some(error), (_, damaged)) if !damaged || !ended_well => {
                Some(format!("it is cut short or damaged ({error})"))
            }
            _ if !ended_well => Some("ffmpeg was stopped before the end".into()),
            (_, (any, _)) => (!any).then(|| "it has no frames".into()),
        }
    }

    fn unreadable(&self, place: &Place, cause: String) -> Error {
        let mut cause = cause.replace(&self.input, &self.name.to_string_lossy());
        for secret in secrets(&self.input) {
            cause = cause.replace(secret, "");
        }
        Error::Unreadable { name: place.to_string(), cause }
    }
}

impl Iterator for Video {
    type Item = Shot;

    fn next(&mut self) -> Option<Shot> {
        let mut place = Place { path: self.name.clone(), frame: None };
        let Some((picture, entry)) =
            self.picture().and_then(|it| Some((it, self.entries.recv().ok()?)))
        else {
            let error = self.failure().map(|cause| self.unreadable(&place, cause))?;
            return Some(Shot::decoded(place, None, Err(error)));
        };
        place.frame = Some(entry.number);
        self.seen = (true, self.seen.1 || entry.damage.is_some());
        let damaged =
            |cause| self.unreadable(&place, format!("the video is damaged here ({cause})"));
        let picture = entry.damage.map(damaged).map_or(Ok(picture), Err);
        Some(Shot::decoded(place, entry.seconds, picture))
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        self.process.stop();
    }
}

fn ffmpeg() -> Command {
    let mut command = Command::new("ffmpeg");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env("AV_LOG_FORCE_NOCOLOR", "1");
    command
}

fn no_ffmpeg(source: &Path, error: &io::Error) -> Error {
    Error::invalid(
        format!(
            "reading {} takes the ffmpeg program, which cannot be started: {error}",
            source.display()
        ),
        "install ffmpeg 5.1 or later, and put it on the PATH",
    )
}

/// The user, password and query of a stream's address.
fn secrets(source: &str) -> impl Iterator<Item = &str> {
    let address = source.split_once("://").map_or("", |(_, address)| address);
    let user = address.rfind('@').map(|end| &address[..=end]);
    let host = &address[user.map_or(0, str::len)..];
    user.into_iter().chain(host.find('?').map(|start| &host[start..]))
}

fn without_secrets(source: &str) -> String {
    secrets(source).fold(source.into(), |source, secret| source.replacen(secret, "", 1))
}
