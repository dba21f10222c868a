//! Chooses the frames that calibrate a detector, and keeps them apart from the fitted ones.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use image::DynamicImage;

use super::events::Reporter;
use super::{Event, Settings};
use crate::data::{Format, Frames, Framing, Place, Prepared, Subset, fingerprint};
use crate::stats::{Calibration, hold_out};
use crate::{Error, Result};

/// The memory for the held-out frames that are looked over at once.
const READ_BYTES: usize = 16 << 20;

/// The frames to fit on, and those to hold out. It holds out more if too few of those can be read.
pub(super) fn split<'a>(frames: &'a dyn Frames, settings: &Settings) -> Result<[Subset<'a>; 2]> {
    let needed = Calibration::frames_needed(settings.false_alarm_rate);
    let enough = |runs: &Vec<Range<usize>>| {
        let readable = runs.iter().cloned().flatten().filter(|&index| frames.frame(index).is_ok());
        readable.take(needed).count() == needed
    };
    let mut choices = (needed..)
        .step_by(1 + needed / 20)
        .map_while(|at_least| hold_out(frames.count(), at_least, settings.seed));
    let chosen = choices.clone().take(20).find(enough).or_else(|| choices.next());
    let Some(runs) = chosen else {
        let enough = (frames.count()..).find(|&count| hold_out(count, needed, 0).is_some());
        let enough = enough.expect("some number of frames is enough");
        let remedy =
            format!("it takes {enough}: add frames, raise --false-alarm-rate, or give --calibrate");
        return Err(too_few(
            settings,
            format!("{} frames in {}", frames.count(), frames.origin()),
            remedy,
        ));
    };
    let (held_out, fitted) =
        (0..frames.count()).partition(|index| runs.iter().any(|run| run.contains(index)));
    Ok([fitted, held_out].map(|indices| Subset::new(frames, indices)))
}

/// Those of `held_out` that may calibrate, and their fingerprints. It leaves out the unreadable,
/// and those with a fingerprint in `fitted_before`.
///
/// It reads them all, to know before the long work that there are enough.
pub(super) fn usable<'a>(
    held_out: &'a dyn Frames,
    fitted_before: &BTreeSet<u32>,
    settings: &Settings,
    reporter: &mut Reporter,
) -> Result<(Subset<'a>, BTreeSet<u32>)> {
    let prepared = Prepared::new(held_out, settings.format, 0);
    let (mut unread, mut usable, mut fitted) = (0..held_out.count(), Vec::new(), 0);
    while !unread.is_empty() {
        let mut batch = prepared
            .batch(&mut unread, (READ_BYTES / settings.format.shape(1).size()).clamp(1, 64));
        let indices = batch.readable(|error| reporter.left_out(error))?;
        let frames = indices.into_iter().zip(fingerprints(&batch.bytes, settings.format));
        let (seen, unseen): (Vec<_>, Vec<_>) =
            frames.partition(|(_, it)| fitted_before.contains(it));
        fitted += seen.len();
        usable.extend(unseen);
    }
    if fitted > 0 {
        if usable.len() < Calibration::frames_needed(settings.false_alarm_rate) {
            let frames =
                format!("{} held-out frames that the weights were not fitted on", usable.len());
            let remedy =
                "give the frames and options that trained them, or new frames with --calibrate";
            return Err(too_few(settings, frames, remedy.into()));
        }
        reporter.report(Event::AlreadyFitted(fitted))?;
    }
    require_enough(usable.len(), held_out, settings)?;
    let (indices, fingerprints) = usable.into_iter().unzip();
    Ok((Subset::new(held_out, indices), fingerprints))
}

/// The fingerprint of each frame of a batch.
pub(super) fn fingerprints(batch: &[u8], format: Format) -> impl Iterator<Item = u32> {
    batch.chunks(format.shape(1).size()).map(fingerprint)
}

/// Frames to fit on, of which those that equal a held-out one come as [`Error::Copy`].
pub(super) struct WithoutCopies<'a> {
    pub frames: &'a dyn Frames,
    pub format: Format,
    pub held_out: BTreeSet<u32>,
}

impl Frames for WithoutCopies<'_> {
    fn count(&self) -> usize {
        self.frames.count()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        Ok(Cow::Owned(self.format.picture(self.prepared(index, self.format)?)))
    }

    fn prepared(&self, index: usize, format: Format) -> Result<Vec<u8>> {
        let prepared = self.frames.prepared(index, format)?;
        if self.held_out.contains(&fingerprint(&prepared)) {
            Err(Error::Copy(index))
        } else {
            Ok(prepared)
        }
    }

    fn framing(&self) -> Option<&Framing> {
        self.frames.framing()
    }

    fn place(&self, index: usize) -> Place {
        self.frames.place(index)
    }

    fn stamp(&self, index: usize) -> u32 {
        self.frames.stamp(index)
    }

    fn class(&self, index: usize) -> Option<String> {
        self.frames.class(index)
    }

    fn origin(&self) -> String {
        self.frames.origin()
    }
}

pub(super) fn require_enough(
    readable: usize,
    held_out: &dyn Frames,
    settings: &Settings,
) -> Result<()> {
    let needed = Calibration::frames_needed(settings.false_alarm_rate);
    if readable >= needed {
        return Ok(());
    }
    let frames = format!("{readable} readable held-out frames in {}", held_out.origin());
    Err(too_few(
        settings,
        frames,
        format!("it takes {needed}: add frames, or raise --false-alarm-rate"),
    ))
}

fn too_few(settings: &Settings, frames: String, remedy: String) -> Error {
    let percent = (100.0 * settings.false_alarm_rate) as f32;
    Error::invalid(
        format!("{frames} are too few to calibrate a {percent}% false-alarm rate"),
        remedy,
    )
}
