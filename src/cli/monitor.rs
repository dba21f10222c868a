//! `oddroad monitor`

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use bytesize::ByteSize;
use clap::Args;
use oddroad::monitor::{self, Playback, Reason, Recorder, Recording, Sensitivity, Source, Watch};
use oddroad::{Error, Result};

use super::Console;
use super::options::{DeviceOption, ModelOptions, VideoOption};

const ALARMS: &str = "Alarms";
const RECORDING: &str = "Recording";

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Watch a camera, a stream or files, and raise an alarm when they leave known ground
#[derive(Args)]
#[command(after_help = "\
Examples:
  oddroad monitor known.safetensors /dev/video0 --record alarms/
  oddroad monitor known.safetensors drive.mp4 --patience 2")]
pub struct Monitor {
    #[command(flatten)]
    model: ModelOptions,
    /// A camera, a named pipe or a stream's address; or images, videos, folders and lists; or - for
    /// paths as standard input gives them
    #[arg(required = true)]
    data: Vec<OsString>,
    /// ffmpeg's name for the kind of camera, such as v4l2, avfoundation or dshow
    #[arg(long, value_name = "NAME")]
    input_format: Option<String>,
    /// Play files at their own pace, and drop frames as from a camera
    #[arg(long)]
    live: bool,
    /// How many still images count as a second
    #[arg(long, value_name = "N", default_value_t = Playback::default().stills_per_second)]
    fps: f64,
    #[command(flatten)]
    video: VideoOption,
    #[command(flatten)]
    device: DeviceOption,

    /// Raise an alarm after this long of clearly novel frames
    #[arg(long, value_name = "SECONDS", help_heading = ALARMS)]
    #[arg(default_value_t = Sensitivity::default().patience)]
    patience: f64,
    /// Raise an alarm after this long without a frame, or with the very same one
    #[arg(long, value_name = "SECONDS", help_heading = ALARMS)]
    #[arg(default_value_t = Sensitivity::default().timeout)]
    timeout: f64,

    /// Keep the frames around each alarm, with their scores, in this folder
    #[arg(long, value_name = "DIR", help_heading = RECORDING)]
    record: Option<PathBuf>,
    /// How long to record on each side of an alarm's start and of its end
    #[arg(long, value_name = "SECONDS", default_value_t = 2.0)]
    #[arg(requires = "record", help_heading = RECORDING)]
    record_margin: f64,
    /// Stop recording when the folder holds this much, such as 500MB
    #[arg(long, value_name = "SIZE", default_value = "2GB")]
    #[arg(requires = "record", help_heading = RECORDING)]
    record_budget: ByteSize,
}

impl Monitor {
    pub fn run(self, console: &Console) -> Result<()> {
        let detector = self.model.load()?;
        let sensitivity = Sensitivity { patience: self.patience, timeout: self.timeout };
        let monitor = monitor::Monitor::new(&detector, &self.device.open(console)?, sensitivity)?;
        let Self { input_format, live: paced, fps: stills_per_second, .. } = self;
        let source = Source::open(
            &self.data,
            Playback { every: self.video.every, stills_per_second, paced, input_format },
        )?;
        let (margin, budget_bytes) = (self.record_margin, self.record_budget.as_u64());
        let recording = self.record.map(|folder| Recording { folder, margin, budget_bytes });
        let mut recorder = recording.map(|it| Recorder::new(it, source.is_live())).transpose()?;

        let (mut scored, mut alarms, mut dropped, mut alarm, mut failure) = (0, 0, 0, false, None);
        source.stopper().into_iter().for_each(stop_on_signals);
        for line in Watch::start(monitor, source).take_while(|_| !INTERRUPTED.load(SeqCst)) {
            console.print_json(&line)?;
            scored += usize::from(line.score.is_some());
            alarms += usize::from(line.alarm && !alarm);
            (alarm, dropped) = (line.alarm, line.dropped);
            match (line.reason, &line.cause) {
                (Some(Reason::Unreadable), Some(cause)) => console.unreadable(cause),
                (Some(Reason::Device), Some(cause)) => {
                    failure = Some(Error::invalid(cause, "the monitor has stopped"))
                }
                _ => {}
            }
            // The monitor matters more than its recording, and goes on without it.
            let recorded = recorder.as_mut().map_or(Ok(()), |recorder| recorder.push(line));
            failure = failure.or(disk_failure(console, recorded));
        }
        let skipped = recorder.map_or(Ok(0), Recorder::finish);
        if let Ok(skipped @ 1..) = skipped {
            console
                .note(format_args!("warning: the disk was too slow for {skipped} recorded frames"));
        }
        failure = failure.or(disk_failure(console, skipped.map(drop)));
        console.note(format_args!("{scored} frames scored, {dropped} dropped; alarms: {alarms}"));
        let nothing = || {
            Error::invalid(
                "the source gave no readable frame",
                "check that ffmpeg or a viewer opens it",
            )
        };
        failure.or((scored == 0).then(nothing)).map_or(Ok(()), Err)
    }
}

/// Ctrl-C or `kill` ends ffmpeg, which would keep its camera or port, and lets the recording
/// finish. A second one does not wait.
fn stop_on_signals(stop: impl Fn() + Send + 'static) {
    let handler = move || match INTERRUPTED.swap(true, SeqCst) {
        false => stop(),
        true => std::process::exit(1),
    };
    ctrlc::set_handler(handler).expect("this is the one handler");
}

/// Warns that recording has stopped. Reaching the budget is not a failure.
fn disk_failure(console: &Console, recorded: Result<()>) -> Option<Error> {
    let error = recorded.err().inspect(|error| console.note(format_args!("warning: {error}")));
    error.filter(|error| matches!(error, Error::Io { .. }))
}
