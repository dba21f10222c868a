//! Runs a monitor on a source. One thread reads, one scores, and the caller's keeps the time, so
//! that a hang in either of the others is an alarm.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use image::DynamicImage;
use serde::Serialize;

use super::source::Frame;
use super::{Monitor, Reason, Source, Status};
use crate::data::Stopper;

/// The least time that a source is given for its first frame.
const START: Duration = Duration::from_secs(5);

/// What a monitor says of one frame, or of a time without one.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// The frame's number in its video, or an image's among all the frames.
    pub frame: Option<u64>,
    /// The seconds since the start.
    pub time: f64,
    /// Higher is more novel.
    pub score: Option<f32>,
    /// How often a known frame scores at least this high.
    pub p_value: Option<f64>,
    /// Whether there is an alarm.
    pub alarm: bool,
    /// Why.
    pub reason: Option<Reason>,
    /// The frames that have been dropped so far, to keep up.
    pub dropped: u64,
    /// The time from the decoded frame to this line.
    pub latency_ms: f64,
    /// The frame's file or source, without any password.
    pub path: Option<String>,
    /// What went wrong, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The frame.
    #[serde(skip)]
    pub picture: Option<DynamicImage>,
}

/// A monitor's lines, in order. They end with the source, or after a [`Reason::Device`].
pub struct Watch {
    verdicts: Receiver<(Frame, Status)>,
    threads: Vec<JoinHandle<()>>,
    dropped: Arc<AtomicU64>,
    live: Option<Stopper>,
    timeout: Option<Duration>,
    start: Instant,
    /// The last frame's time, and when its line was made.
    last: Option<(f64, Instant)>,
    finished: bool,
}

impl Watch {
    /// Starts reading and scoring.
    pub fn start(mut monitor: Monitor, source: Source) -> Self {
        let (start, dropped) = (Instant::now(), Arc::new(AtomicU64::new(0)));
        let (live, drops) = (source.live.clone(), source.is_live());
        let timeout =
            source.can_stall.then(|| Duration::from_secs_f64(monitor.timeout + source.pause()));
        let ((frames, waiting), (scored, verdicts)) = (bounded(1), bounded(0));
        let slot =
            Slot { frames, waiting: drops.then(|| waiting.clone()), dropped: dropped.clone() };
        let reader = thread::spawn(move || {
            source.frames(start).all(|frame| slot.put(frame));
        });
        let scorer = thread::spawn(move || {
            waiting.iter().all(|mut frame: Frame| {
                // A file's frame is not late for having been read ahead.
                frame.arrival = if drops { frame.arrival } else { Instant::now() };
                let status = monitor.watch_read(frame.time, &frame.picture);
                scored.send((frame, status)).is_ok()
            });
        });
        Self {
            verdicts,
            threads: vec![scorer, reader],
            dropped,
            live,
            timeout,
            start,
            last: None,
            finished: false,
        }
    }

    fn line(&mut self, frame: Option<Frame>, Status { score, alarm, cause }: Status) -> Line {
        let (time, since) = self.last.unwrap_or((0.0, self.start));
        let thousandths = |value: f64| (1e3 * value).round() / 1e3;
        self.finished = matches!(alarm, Some(Reason::Device | Reason::Ended));
        self.last = frame.as_ref().map(|frame| (frame.time, Instant::now())).or(self.last);
        Line {
            frame: frame.as_ref().map(|frame| frame.number),
            time: thousandths(
                frame.as_ref().map_or(time + since.elapsed().as_secs_f64(), |it| it.time),
            ),
            score: score.map(|score| score.score),
            p_value: score.map(|score| score.p_value),
            alarm: alarm.is_some(),
            reason: alarm,
            dropped: self.dropped.load(Relaxed),
            latency_ms: thousandths(
                frame.as_ref().map_or(0.0, |it| 1e3 * it.arrival.elapsed().as_secs_f64()),
            ),
            path: frame.as_ref().map(|frame| frame.path.to_string_lossy().into_owned()),
            cause,
            picture: frame.and_then(|frame| frame.picture.ok()),
        }
    }
}

impl Iterator for Watch {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        if self.finished {
            return None;
        }
        let wait = self.timeout.map(|it| if self.last.is_some() { it } else { it.max(START) });
        let status = match self.verdicts.recv_timeout(wait.unwrap_or(Duration::MAX)) {
            Ok((frame, status)) => return Some(self.line(Some(frame), status)),
            Err(RecvTimeoutError::Timeout) => {
                Status::stalled(self.last.map_or(self.start, |last| last.1).elapsed().as_secs_f64())
            }
            Err(_) if self.threads.drain(..).any(|thread| thread.join().is_err()) => {
                Status::fault(Reason::Device, "reading or scoring stopped without a reason")
            }
            Err(_) => {
                self.live.as_ref().map(|_| Status::fault(Reason::Ended, "the source has ended"))?
            }
        };
        Some(self.line(None, status))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.live.iter().for_each(Stopper::stop);
    }
}

/// Room for the one frame that waits to be scored.
struct Slot {
    frames: Sender<Frame>,
    /// Where frames are dropped, the way to take the waiting one back.
    waiting: Option<Receiver<Frame>>,
    /// Shared with the watch for as long as that lasts.
    dropped: Arc<AtomicU64>,
}

impl Slot {
    /// Returns whether more frames are wanted.
    fn put(&self, mut frame: Frame) -> bool {
        if let Some(stale) = self.waiting.as_ref().and_then(|waiting| waiting.try_recv().ok()) {
            self.dropped.fetch_add(1, Relaxed);
            // An unreadable frame is an alarm, which must not be the one to go.
            frame = if stale.picture.is_err() { stale } else { frame };
        }
        Arc::strong_count(&self.dropped) > 1 && self.frames.send(frame).is_ok()
    }
}
