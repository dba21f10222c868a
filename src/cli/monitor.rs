//! `oddroad monitor`

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use oddroad::monitor::{
    self, AlarmCounter, AlarmRate, Line, Playback, Reason, Recorder, Recording, Sensitivity,
    Source, Watch,
};
use oddroad::{Error, Result};

use super::Console;
use super::options::{DeviceOption, ModelOptions, VideoOption};

const ALARMS: &str = "Alarms";
const RECORDING: &str = "Recording";

/// Watch cameras, streams or files, and raise an alarm when they leave known ground
#[derive(Args)]
#[command(after_help = "\
Examples:
  oddroad monitor known.safetensors /dev/video0 --record alarms/
  oddroad monitor known.safetensors rtsp://front/1 rtsp://rear/1
  oddroad monitor known.safetensors drive.mp4 --patience 2")]
pub struct Monitor {
    #[command(flatten)]
    model: ModelOptions,
    /// Cameras, named pipes and streams' addresses, each with its own alarm; or images, videos, bags,
    /// folders and lists, one after another; or - for paths as standard input gives them
    #[arg(required = true)]
    data: Vec<OsString>,
    /// ffmpeg's name for the kind of camera, such as v4l2, avfoundation or dshow
    #[arg(long, value_name = "NAME")]
    input_format: Option<String>,
    /// One of ffmpeg's options for a camera or a stream, such as framerate=30. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    input_option: Vec<(String, String)>,
    /// Stop reopening, and exit with 1, after this long without a frame from any camera; inf for never
    #[arg(long, value_name = "SECONDS", default_value_t = Playback::default().give_up)]
    give_up: f64,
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
        let playback = Playback {
            every: self.video.every,
            cameras: self.video.cameras(),
            stills_per_second: self.fps,
            paced: self.live,
            input_format: self.input_format,
            input_options: self.input_option,
            give_up: self.give_up,
        };
        let source = Source::open(&self.data, playback)?;
        let (margin, budget_bytes) = (self.record_margin, self.record_budget.as_u64());
        let recording = self.record.map(|folder| Recording { folder, margin, budget_bytes });
        let mut recorder = recording.map(|it| Recorder::new(it, source.is_live())).transpose()?;

        stop_on_signals(source.stopper());
        let mut counter = (!source.is_live()).then(|| AlarmCounter::new(&monitor));
        let (mut watch, mut tally, mut failure) =
            (Watch::start(monitor, source), Tally::default(), None);
        while let Some(line) = watch.next() {
            watch.take_notices().iter().for_each(|notice| console.unreadable(notice));
            if let Err(error) = console.print_json(&line) {
                failure = Some(error);
                break;
            }
            tally.add(console, &line);
            counter.iter_mut().for_each(|counter| counter.add(&line));
            if let Some(cause) = &line.cause
                && (line.reason == Some(Reason::Device) || watch.gave_up())
            {
                let remedy = if watch.gave_up() {
                    "check the source, or raise --give-up"
                } else {
                    "the monitor has stopped"
                };
                failure = Some(Error::invalid(cause.lines().next().unwrap_or_default(), remedy));
            }
            // The monitor matters more than its recording, and goes on without it.
            let recorded = recorder.as_mut().map_or(Ok(()), |recorder| recorder.push(line));
            failure = failure.or(disk_failure(console, recorded));
        }
        drop(watch);
        let skipped = recorder.map_or(Ok(0), Recorder::finish);
        if let Ok(skipped @ 1..) = skipped {
            console
                .note(format_args!("warning: the disk was too slow for {skipped} recorded frames"));
        }
        failure = failure.or(disk_failure(console, skipped.map(drop)));
        console.note(&tally);
        counter.and_then(|it| it.figures()).into_iter().for_each(|it| console.note(in_words(it)));
        let nothing = || {
            Error::invalid(
                "the source gave no readable frame",
                "check that ffmpeg or a viewer opens it",
            )
        };
        failure.or((tally.scored == 0).then(nothing)).map_or(Ok(()), Err)
    }
}

/// Counts the lines, and names each run of faults once.
#[derive(Default)]
struct Tally {
    scored: usize,
    alarms: usize,
    lasting_faults: BTreeSet<&'static str>,
    cameras: HashMap<usize, Latest>,
}

/// What is remembered of a camera's lines.
#[derive(Default)]
struct Latest {
    alarm: bool,
    dropped: u64,
    /// The reason and the file of the fault that is under way.
    fault: Option<(Reason, Option<String>)>,
}

impl Tally {
    fn add(&mut self, console: &Console, line: &Line) {
        let latest = self.cameras.entry(line.channel).or_default();
        self.scored += usize::from(line.score.is_some());
        self.alarms += usize::from(line.alarm && !latest.alarm);
        if let Some(fault) = line.lasting_fault.filter(|&it| self.lasting_faults.insert(it)) {
            console.note(format_args!(
                "warning: at {} s there is a lasting camera fault: {fault}",
                line.time
            ));
        }
        (latest.alarm, latest.dropped) = (line.alarm, line.dropped);
        match line.reason.zip(line.cause.as_ref()) {
            None => latest.fault = None,
            Some((reason @ (Reason::Unreadable | Reason::Ended), cause)) => {
                let fault = Some((reason, line.path.clone()));
                match (std::mem::replace(&mut latest.fault, fault) == latest.fault, reason) {
                    (true, _) => {}
                    (_, Reason::Unreadable) => console.unreadable(cause),
                    _ => console.note(format_args!(
                        "warning: {}: {cause}",
                        line.camera.as_deref().unwrap_or_default()
                    )),
                }
            }
            Some(_) => {}
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let dropped: u64 = self.cameras.values().map(|latest| latest.dropped).sum();
        write!(
            formatter,
            "{} frames scored, {dropped} dropped; alarms: {}",
            self.scored, self.alarms
        )
    }
}

fn in_words(AlarmRate { seconds, alarms_per_hour, least_patience, .. }: AlarmRate) -> String {
    let least = least_patience.map_or("no --patience gives none".into(), |it| {
        format!("--patience {it} is the least that gives none")
    });
    format!(
        "if these {seconds:.0} s are known drives, that is {alarms_per_hour:.0} false alarms an hour for novelty, and {least}"
    )
}

/// Ctrl-C or `kill` ends the source, and lets the recording finish. A second one does not wait.
fn stop_on_signals(stop: impl Fn() + Send + 'static) {
    let mut is_second = false;
    let handler = move || match std::mem::replace(&mut is_second, true) {
        false => stop(),
        true => std::process::exit(1),
    };
    ctrlc::set_handler(handler).expect("this is the one handler");
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.trim_matches('-').is_empty());
    pair.map(|(key, value)| (key.into(), value.into())).ok_or("write it like framerate=30")
}

/// Warns that recording has stopped. Reaching the budget is not a failure.
fn disk_failure(console: &Console, recorded: Result<()>) -> Option<Error> {
    let error = recorded
        .err()
        .inspect(|error| console.note(format_args!("warning: {}", super::flags::named_in(error))));
    error.filter(|error| matches!(error, Error::Io { .. }))
}
