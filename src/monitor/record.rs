//! Keeps the frames around each alarm, as folders that `train` reads.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Sender, TrySendError, bounded};
use image::DynamicImage;
use serde::Serialize;
use walkdir::WalkDir;

use super::Line;
use crate::data::{Output, png_bytes};
use crate::error::within;
use crate::{Error, Result};

/// The memory for frames from before an alarm, and as much for those that wait to be written.
const QUEUE_BYTES: usize = 512 << 20;
/// The seconds between recorded frames in the middle of a long alarm.
const SPARSE_STEP: f64 = 1.0;
/// What a file is rounded up to on a disk.
const BLOCK: u64 = 4096;

/// What to record.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// This folder gets a subfolder for each alarm, numbered on from any that it has.
    pub folder: PathBuf,
    /// The seconds to keep on each side of an alarm's start and of its end.
    pub margin: f64,
    /// The most that `folder` may hold, what is there already included. Nothing is ever deleted.
    pub budget_bytes: u64,
}

/// Records on a thread of its own.
pub struct Recorder {
    margin: f64,
    /// Whether to leave out frames that the disk has no time for, rather than wait.
    live: bool,
    disk: Option<Disk>,
    writer: Option<Writer>,
    /// By [`Line::channel`].
    cameras: BTreeMap<usize, Camera>,
    alarms: u64,
    skipped: u64,
}

/// How one camera's recording stands.
#[derive(Default)]
struct Camera {
    /// The lines that may yet come before an alarm or its end, each with its number.
    recent: VecDeque<(u64, Line)>,
    lines: u64,
    alarm: bool,
    /// The number of its latest alarm among those of all cameras.
    latest: u64,
    dense_until: Option<f64>,
    last_kept: Option<f64>,
}

/// An alarm's number, and a line with its own.
type Job = (u64, (u64, Line));
type Writer = (Sender<Job>, JoinHandle<Result<()>>);

impl Recorder {
    /// Fails now if the folder cannot be written.
    pub fn new(Recording { folder, margin, budget_bytes }: Recording, live: bool) -> Result<Self> {
        within("the margin, in seconds,", margin, 0.0..=3600.0)?;
        Output::create(&folder.join("alarm"))?;
        let entries: Vec<_> = WalkDir::new(&folder).into_iter().flatten().collect();
        let used: u64 = entries
            .iter()
            .flat_map(|it| it.metadata())
            .map(|it| it.len().next_multiple_of(BLOCK))
            .sum();
        let numbers = entries
            .iter()
            .filter_map(|it| it.file_name().to_str()?.strip_prefix("alarm-")?.parse::<u32>().ok());
        Ok(Self {
            margin,
            live,
            disk: Some(Disk {
                folder,
                budget_bytes,
                used,
                folders: BTreeMap::new(),
                number: numbers.max().unwrap_or(0).into(),
            }),
            writer: None,
            cameras: BTreeMap::new(),
            alarms: 0,
            skipped: 0,
        })
    }

    /// Takes each line in turn. It fails once, when the budget or the disk is full, and then records
    /// no more.
    pub fn push(&mut self, line: Line) -> Result<()> {
        let (time, bytes) = (line.time, line.picture.as_ref().map_or(0, |it| it.as_bytes().len()));
        let room = QUEUE_BYTES / self.cameras.len().max(1) / bytes.max(1 << 20) + 1;
        let camera = self.cameras.entry(line.channel).or_default();
        if line.alarm != camera.alarm {
            if line.alarm && camera.dense_until < Some(time) {
                self.alarms += 1;
                camera.latest = self.alarms;
            }
            (camera.alarm, camera.dense_until) = (line.alarm, Some(time + self.margin));
        }
        camera.recent.push_back((camera.lines, line));
        camera.lines += 1;
        let (dense, mut kept) = (Some(time) <= camera.dense_until, Vec::new());
        while let Some((_, oldest)) = camera.recent.front() {
            let expired = camera.recent.len() > room || oldest.time < time - self.margin;
            let is_due = oldest.alarm && Some(oldest.time - SPARSE_STEP) >= camera.last_kept;
            if !(expired || dense) {
                break;
            }
            if let Some(line) = camera.recent.pop_front().filter(|_| !expired || is_due) {
                camera.last_kept = Some(line.1.time);
                kept.push((camera.latest, line));
            }
        }
        kept.into_iter().try_for_each(|job| self.send(job, room))
    }

    /// Waits for the disk. Returns how many frames were left out because it was too slow.
    pub fn finish(mut self) -> Result<u64> {
        self.live = false;
        // An alarm that is under way ends here.
        for camera in std::mem::take(&mut self.cameras).into_values().filter(|camera| camera.alarm)
        {
            camera.recent.into_iter().try_for_each(|line| self.send((camera.latest, line), 1))?;
        }
        self.join().map(|()| self.skipped)
    }

    fn send(&mut self, job: Job, room: usize) -> Result<()> {
        if let Some(mut disk) = self.disk.take() {
            let (sender, jobs) = bounded(room);
            let work =
                move || jobs.into_iter().try_for_each(|(alarm, line)| disk.write(alarm, line));
            self.writer = Some((sender, thread::spawn(work)));
        }
        let Some((sender, _)) = &self.writer else { return Ok(()) };
        let sent = match sender.try_send(job) {
            Err(TrySendError::Full(_)) if self.live => {
                self.skipped += 1;
                true
            }
            Err(refused) => sender.send(refused.into_inner()).is_ok(),
            Ok(()) => true,
        };
        if sent { Ok(()) } else { self.join() }
    }

    fn join(&mut self) -> Result<()> {
        let thread = self.writer.take().map(|(_, thread)| thread);
        thread.map_or(Ok(()), |thread| thread.join().expect("the writer does not panic"))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.join().ok();
    }
}

struct Disk {
    folder: PathBuf,
    budget_bytes: u64,
    used: u64,
    /// The folder of each alarm of this run, and the highest number that a folder has.
    folders: BTreeMap<u64, PathBuf>,
    number: u64,
}

#[derive(Serialize)]
struct Entry<'a> {
    file: Option<&'a Path>,
    #[serde(flatten)]
    line: &'a Line,
}

impl Disk {
    /// A new alarm takes the next folder that no other monitor has.
    fn folder_of(&mut self, alarm: u64) -> Result<PathBuf> {
        while !self.folders.contains_key(&alarm) {
            self.number += 1;
            let path = self.folder.join(format!("alarm-{:04}", self.number));
            match fs::create_dir(&path) {
                Ok(()) => _ = self.folders.insert(alarm, path),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Error::io("write", &self.folder)(error)),
            }
        }
        Ok(self.folders[&alarm].clone())
    }

    fn write(&mut self, alarm: u64, (number, mut line): (u64, Line)) -> Result<()> {
        let name = PathBuf::from(format!("{number:08}.png"));
        let picture = line.picture.take().map(|picture| png_bytes(&in_png_colours(picture)));
        let entry = Entry { file: picture.as_ref().map(|_| &*name), line: &line };
        let entry = serde_json::to_string(&entry).expect("a line is plain data") + "\n";

        let beginning = if self.folders.contains_key(&alarm) { 0 } else { 2 * BLOCK };
        let size = picture.as_ref().map_or(0, |bytes| (bytes.len() as u64).next_multiple_of(BLOCK));
        self.used += beginning + size + entry.len() as u64;
        if self.used > self.budget_bytes {
            let problem =
                format!("{} has reached its budget, so recording stops", self.folder.display());
            return Err(Error::invalid(problem, "move its alarms away, or raise the budget"));
        }
        let folder = self.folder_of(alarm)?;
        let scores = folder.join("scores.jsonl");
        picture.map_or(Ok(()), |bytes| Output::save(&folder.join(name), &bytes))?;
        let file = File::options().append(true).create(true).open(&scores);
        file.and_then(|mut file| file.write_all(entry.as_bytes()))
            .map_err(Error::io("write", &scores))
    }
}

/// A 16-bit frame keeps its values, so that the same model can score it again.
fn in_png_colours(picture: DynamicImage) -> DynamicImage {
    if picture.as_flat_samples_u16().is_some() { picture } else { picture.into_rgb8().into() }
}
