//! Runs ffmpeg, so that it never outlives this process.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;

use image::DynamicImage;
use image::codecs::pnm::PnmDecoder;

use super::log::{self, Event};
use crate::text::shown;
use crate::{Error, Result};

/// One run of ffmpeg, which ends when this is dropped.
pub struct Ffmpeg {
    pub stopper: Stopper,
    pub events: Receiver<Event>,
    pictures: BufReader<ChildStdout>,
}

/// Ends a run of ffmpeg, from any thread.
#[derive(Clone)]
pub struct Stopper(Arc<Mutex<Child>>);

impl Stopper {
    pub fn stop(&self) {
        let mut child = self.0.lock().expect("no holder panics");
        // It may have ended already.
        child.kill().and_then(|()| child.wait()).ok();
    }
}

impl Ffmpeg {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let (started, start) = mpsc::channel();
        // Linux ends the child with the thread that spawned it, and this one lasts as long as the log.
        thread::spawn(move || {
            let (sender, events) = mpsc::channel();
            let mut child = match command.spawn() {
                Ok(child) => child,
                Err(error) => return drop(started.send(Err(error))),
            };
            drop(command);
            let (pictures, log) =
                child.stdout.take().zip(child.stderr.take()).expect("both are piped");
            let stopper = Stopper(Arc::new(child.into()));
            started.send(Ok(Self { stopper, events, pictures: BufReader::new(pictures) })).ok();
            log::follow(log, |event| _ = sender.send(event));
        });
        start.recv().expect("the thread answers")
    }

    /// The next picture, or `None` at their end.
    pub fn picture(&mut self) -> Option<DynamicImage> {
        self.pictures.fill_buf().ok()?.first()?;
        DynamicImage::from_decoder(PnmDecoder::new(&mut self.pictures).ok()?).ok()
    }

    /// Waits for ffmpeg to exit, and returns whether it succeeded.
    pub fn finish(&mut self) -> bool {
        let is_drained = self.pictures.fill_buf().is_ok_and(<[u8]>::is_empty);
        is_drained
            && self.stopper.0.lock().is_ok_and(|mut it| it.wait().is_ok_and(|it| it.success()))
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        self.stopper.stop();
    }
}

pub fn command() -> Command {
    let mut command = Command::new("ffmpeg");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env("AV_LOG_FORCE_NOCOLOR", "1").args(["-nostdin", "-hide_banner", "-nostats"]);
    #[cfg(target_os = "linux")]
    tie_to_this_process(&mut command);
    command
}

/// Has the kernel kill the child when its parent dies. In a group of its own, the child misses a
/// terminal's Ctrl-C, which would look like the end of its source.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn tie_to_this_process(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

    let parent = getpid();
    let tie = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec, this makes two system calls, and neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(tie) };
}

/// Fails unless there is an ffmpeg to read `source` with.
pub fn require_ffmpeg(source: &Path) -> Result<()> {
    command().arg("-version").output().map(drop).map_err(no_ffmpeg(source))
}

pub fn no_ffmpeg(source: &Path) -> impl Fn(io::Error) -> Error {
    |error| {
        Error::invalid(
            format!(
                "reading {} takes the ffmpeg program, which cannot be started: {error}",
                shown(&*source)
            ),
            "install ffmpeg 5.1 or later, and put it on the PATH",
        )
    }
}
