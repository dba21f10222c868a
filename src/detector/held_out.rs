//! Chooses the frames that calibrate a detector, and makes sure that there are enough.

use std::collections::BTreeSet;

use super::events::Reporter;
use super::{Event, Settings};
use crate::data::{Frames, Prepared, Subset};
use crate::stats::{Calibration, hold_out};
use crate::{Error, Result};

/// The frames to fit on, and those to hold out.
pub(super) fn split<'a>(frames: &'a dyn Frames, settings: &Settings) -> Result<[Subset<'a>; 2]> {
    let needed = Calibration::frames_needed(settings.false_alarm_rate);
    let Some(runs) = hold_out(frames.count(), needed) else {
        let enough = (frames.count()..).find(|&count| hold_out(count, needed).is_some());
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

/// Those of `held_out` that may calibrate: all but the ones with a fingerprint in `fitted_before`.
///
/// It reads as many as it takes to know, before the long work, that there are enough.
pub(super) fn usable<'a>(
    held_out: &'a dyn Frames,
    fitted_before: &BTreeSet<u32>,
    settings: &Settings,
    reporter: &mut Reporter,
) -> Result<Subset<'a>> {
    let needed = Calibration::frames_needed(settings.false_alarm_rate);
    let prepared = Prepared::new(held_out, settings.format, 0);
    let (mut unread, mut usable, mut fitted) = (0..held_out.count(), Vec::new(), 0);
    while !unread.is_empty() && (usable.len() < needed || !fitted_before.is_empty()) {
        let mut batch = prepared.batch(&mut unread, needed.min(32));
        let indices = batch.readable(|error| reporter.unreadable(error))?;
        for (index, fingerprint) in indices.into_iter().zip(batch.fingerprints()) {
            if fitted_before.contains(&fingerprint) { fitted += 1 } else { usable.push(index) }
        }
    }
    if fitted > 0 {
        if usable.len() < needed {
            let frames =
                format!("{} held-out frames that the weights were not fitted on", usable.len());
            let remedy =
                "give the frames and options that trained them, or new frames with --calibrate";
            return Err(too_few(settings, frames, remedy.into()));
        }
        reporter.report(Event::AlreadyFitted(fitted))?;
    }
    require_enough(usable.len(), held_out, settings)?;
    usable.extend(unread);
    Ok(Subset::new(held_out, usable))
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
