//! Runs a monitor on a source. A thread reads each feed, one scores, and the caller's keeps the time,
//! so that a hang in any of the others is an alarm.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, Sender, bounded, select};

use super::source::{Arrival, Feed, Frame, Reader};
use super::stop::Stop;
use super::{Line, Monitor, Reason, Source, Status};
use crate::Error;

/// The least time that a source is given for its first frame.
const START: Duration = Duration::from_secs(5);

/// A monitor's lines, in order. They end with the source, or after a [`Reason::Device`].
pub struct Watch {
    reports: Receiver<(usize, Report)>,
    threads: Vec<JoinHandle<()>>,
    clocks: Vec<Clock>,
    timeout: Duration,
    give_up: Duration,
    stop: Stop,
    notices: Vec<Error>,
    finished: bool,
    gave_up: bool,
}

enum Report {
    Verdict(Frame, Status),
    Other(Arrival),
    /// The feed has no more.
    Done,
}

/// How one feed stands.
struct Clock {
    camera: Option<String>,
    /// The time of its last frame, and when that was scored.
    last: (f64, Instant),
    /// When it counts as stalled, if it can.
    due: Option<Instant>,
    is_live: bool,
    reopens: bool,
    dropped: Arc<AtomicU64>,
}

impl Watch {
    /// Starts reading and scoring.
    pub fn start(monitor: Monitor, Source { feeds, playback, stop }: Source) -> Self {
        let (start, timeout) =
            (Instant::now(), Duration::from_secs_f64(monitor.timeout + playback.pause()));
        let (mut threads, mut clocks, mut queues) = (Vec::new(), Vec::new(), Vec::new());
        for Feed { camera, reader, drops, can_stall } in feeds {
            let ((arrivals, queue), dropped) = (bounded(1), Arc::default());
            let (is_live, reopens) = match &reader {
                Reader::Files(_) => (false, false),
                Reader::Live(input) => (true, input.reopens),
            };
            let due = can_stall.then(|| start + timeout.max(START));
            clocks.push(Clock {
                camera,
                last: (0.0, start),
                due,
                is_live,
                reopens,
                dropped: Arc::clone(&dropped),
            });
            let slot =
                Slot { arrivals, queue: drops.then(|| queue.clone()), dropped, stop: stop.clone() };
            queues.push((queue, drops));
            threads.push(thread::spawn(move || match reader {
                Reader::Files(mut frames) => _ = frames.all(|frame| slot.put(frame)),
                Reader::Live(input) => input.read(start, timeout, &slot.stop, &|it| slot.put(it)),
            }));
        }
        let (sender, reports) = bounded(0);
        threads.push(thread::spawn(move || score(monitor, &queues, &sender)));
        let give_up = Duration::try_from_secs_f64(playback.give_up).unwrap_or(Duration::MAX);
        Self {
            reports,
            threads,
            clocks,
            timeout,
            give_up,
            stop,
            notices: Vec::new(),
            finished: false,
            gave_up: false,
        }
    }

    /// Whether the lines ended because no camera could be reopened in time.
    pub fn gave_up(&self) -> bool {
        self.gave_up
    }

    /// What has been left out since the last call without being a fault, such as a second track.
    pub fn take_notices(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.notices)
    }

    fn take(&mut self, feed: usize, report: Report) -> Option<Line> {
        let (clock, now) = (&mut self.clocks[feed], Instant::now());
        match report {
            Report::Verdict(frame, status) => {
                (clock.last, clock.due) =
                    ((frame.time, now), clock.due.map(|_| now + self.timeout));
                self.finished = status.alarm == Some(Reason::Device);
                return Some(self.line(feed, Some(frame), status));
            }
            Report::Other(Arrival::End { cause, is_final }) => {
                (clock.reopens, clock.due) = (!is_final, (!is_final).then(|| now + self.timeout));
                return Some(self.line(feed, None, Status::fault(Reason::Ended, cause)));
            }
            Report::Other(Arrival::Notice(notice)) => self.notices.push(notice),
            Report::Other(Arrival::Frame(_)) | Report::Done => clock.due = None,
        }
        None
    }

    fn stalled(&mut self, feed: usize) -> Line {
        self.clocks[feed].due = Some(Instant::now() + self.timeout);
        let silence =
            self.clocks.iter().map(|clock| clock.last.1.elapsed()).min().unwrap_or_default();
        self.gave_up = self.clocks[feed].reopens && silence >= self.give_up;
        self.finished = self.gave_up;
        let status = match self.gave_up {
            true => Status::fault(
                Reason::Ended,
                format!("no frame has come for {:.0} s", silence.as_secs_f64()),
            ),
            false => Status::stalled(self.clocks[feed].last.1.elapsed().as_secs_f64()),
        };
        self.line(feed, None, status)
    }

    fn line(
        &self,
        feed: usize,
        frame: Option<Frame>,
        Status { score, alarm, lasting_fault, cause }: Status,
    ) -> Line {
        let Clock { camera, last: (time, since), dropped, .. } = &self.clocks[feed];
        let thousandths = |value: f64| (1e3 * value).round() / 1e3;
        Line {
            frame: frame.as_ref().map(|frame| frame.number),
            time: thousandths(
                frame.as_ref().map_or(time + since.elapsed().as_secs_f64(), |it| it.time),
            ),
            score: score.map(|score| score.score),
            p_value: score.map(|score| score.p_value),
            alarm: alarm.is_some(),
            reason: alarm,
            why: score.and_then(|score| score.why).or(lasting_fault),
            lasting_fault,
            dropped: dropped.load(Relaxed),
            latency_ms: thousandths(
                frame.as_ref().map_or(0.0, |it| 1e3 * it.arrival.elapsed().as_secs_f64()),
            ),
            path: frame.as_ref().map(|frame| frame.path.to_string_lossy().into_owned()),
            camera: frame.as_ref().map_or(camera, |frame| &frame.camera).clone(),
            cause,
            channel: frame.as_ref().map_or(feed, |frame| frame.channel),
            picture: frame.and_then(|frame| frame.picture.ok()),
        }
    }
}

impl Iterator for Watch {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        while !self.finished && !self.stop.comes_within(Duration::ZERO) {
            let due =
                (0..).zip(&self.clocks).filter_map(|(feed, clock)| Some((clock.due?, feed))).min();
            let wait =
                due.map_or(Duration::MAX, |(due, _)| due.saturating_duration_since(Instant::now()));
            let report = select! {
                recv(self.reports) -> report => report,
                recv(self.stop.stopped) -> _ => break,
                default(wait) => return due.map(|(_, feed)| self.stalled(feed)),
            };
            let Ok((feed, report)) = report else {
                self.finished = true;
                let scorer_failed = self.threads.pop().is_some_and(|it| it.join().is_err());
                let failed = scorer_failed || self.threads.drain(..).any(|it| it.join().is_err());
                let status =
                    Status::fault(Reason::Device, "reading or scoring stopped without a reason");
                return failed.then(|| self.line(0, None, status));
            };
            if let Some(line) = self.take(feed, report) {
                return Some(line);
            }
        }
        None
    }
}

/// Waits for each live source's ffmpeg to end, so that its camera or its port is free again.
impl Drop for Watch {
    fn drop(&mut self) {
        self.stop.stop();
        let readers = self.threads.drain(..).zip(&self.clocks);
        readers.filter(|(_, clock)| clock.is_live).for_each(|(reader, _)| _ = reader.join());
    }
}

/// Scores what waits in the feeds' queues, each of which says whether it drops frames.
fn score(
    mut monitor: Monitor,
    queues: &[(Receiver<Arrival>, bool)],
    reports: &Sender<(usize, Report)>,
) {
    let (mut ready, mut open) = (Select::new(), queues.len());
    queues.iter().for_each(|(queue, _)| _ = ready.recv(queue));
    while open > 0 {
        let chosen = ready.select();
        let feed = chosen.index();
        let report = match chosen.recv(&queues[feed].0) {
            Ok(Arrival::Frame(mut frame)) => {
                // A file's frame is not late for having been read ahead.
                frame.arrival = if queues[feed].1 { frame.arrival } else { Instant::now() };
                let status = monitor.watch_read(&frame);
                Report::Verdict(frame, status)
            }
            Ok(other) => Report::Other(other),
            Err(_) => {
                ready.remove(feed);
                open -= 1;
                Report::Done
            }
        };
        if reports.send((feed, report)).is_err() {
            return;
        }
    }
}

/// Room for the one frame of a feed that waits to be scored.
struct Slot {
    arrivals: Sender<Arrival>,
    /// Where frames are dropped, the way to take the waiting one back.
    queue: Option<Receiver<Arrival>>,
    dropped: Arc<AtomicU64>,
    stop: Stop,
}

impl Slot {
    /// Returns whether more is wanted.
    fn put(&self, arrival: Arrival) -> bool {
        let is_frame = matches!(arrival, Arrival::Frame(_));
        let stale =
            self.queue.as_ref().filter(|_| is_frame).and_then(|queue| queue.try_recv().ok());
        let Some(stale) = stale else { return self.send(arrival) };
        let Arrival::Frame(Frame { picture, .. }) = &stale else {
            return self.send(stale) && self.send(arrival);
        };
        self.dropped.fetch_add(1, Relaxed);
        // An unreadable frame is an alarm, which must not be the one to go.
        self.send(if picture.is_err() { stale } else { arrival })
    }

    fn send(&self, arrival: Arrival) -> bool {
        select! {
            send(self.arrivals, arrival) -> sent => sent.is_ok() && !self.stop.comes_within(Duration::ZERO),
            recv(self.stop.stopped) -> _ => false,
        }
    }
}
