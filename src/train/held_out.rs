//! Chooses the frames that calibrate a trained network, and keeps them apart from the fitted ones.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use image::DynamicImage;
use ndarray::Array2;

use super::events::{Event, Reporter};
use super::groups::{FOLDS, Groups, too_few};
use super::scenes::{SKETCH, signature};
use crate::data::{Format, Frames, Framing, Place, fingerprint, read_ahead};
use crate::detector::Network;
use crate::stats::Calibration;
use crate::{Error, Result};

/// The readable frames of a set, each read once before any training.
pub struct Inventory {
    /// Each one's index in the set.
    pub indices: Vec<usize>,
    /// Each one's fingerprint in each network's format.
    fingerprints: Vec<Vec<u32>>,
    /// Whether any of the starting weights were trained on it.
    was_trained_on: Vec<bool>,
    pub signatures: Array2<f32>,
}

impl Inventory {
    pub fn read(
        frames: &dyn Frames,
        networks: &[Network],
        reporter: &mut Reporter,
    ) -> Result<Self> {
        let formats: Vec<_> =
            networks.iter().map(|it| it.settings.format).chain([Format::THUMBNAIL]).collect();
        let read = |index| {
            let bytes = frames.prepared(index, &formats)?;
            let mut pictures = Format::split(&formats, &bytes);
            let signature = signature(pictures.pop().expect("the thumbnail is last"));
            Ok((index, Vec::from_iter(pictures.into_iter().map(fingerprint)), signature))
        };
        let (mut indices, mut fingerprints, mut signatures) = (Vec::new(), Vec::new(), Vec::new());
        reporter.report(Event::Reading(frames.count()))?;
        read_ahead(0..frames.count(), read, [rayon::current_num_threads(), 64], |all| {
            for frame in all {
                if let Some((index, own, signature)) = reporter.readable(frame)? {
                    indices.push(index);
                    fingerprints.push(own);
                    signatures.extend(signature);
                }
            }
            Ok::<_, Error>(())
        })?;
        let is_known = |own: &Vec<u32>| {
            networks.iter().zip(own).any(|(it, own)| it.fingerprints.contains(own))
        };
        Ok(Self {
            was_trained_on: fingerprints.iter().map(is_known).collect(),
            signatures: Array2::from_shape_vec((indices.len(), SKETCH), signatures)
                .expect("rows are whole"),
            indices,
            fingerprints,
        })
    }

    /// The rows of the frames that the starting weights have not seen.
    pub fn unseen(&self) -> Vec<usize> {
        (0..self.indices.len()).filter(|&row| !self.was_trained_on[row]).collect()
    }

    /// The rows to hold out: whole runs with a fifth of the scenes, or with as many as the rate needs.
    /// The seed chooses the runs. Frames that the starting weights have seen are passed over.
    pub fn choose(&self, groups: &Groups, seed: u64, false_alarm_rate: f64) -> Vec<usize> {
        let wanted =
            (groups.scene_count() / FOLDS).max(Calibration::frames_needed(false_alarm_rate) + 1);
        let turn = |&row: &usize| {
            ((groups.fold(row) + (seed % FOLDS as u64) as usize) % FOLDS, groups.run(row))
        };
        let (mut candidates, mut scenes, mut chosen) = (self.unseen(), HashSet::new(), Vec::new());
        candidates.sort_by_key(turn);
        for run in candidates.chunk_by(|a, b| turn(a) == turn(b)) {
            if scenes.len() < wanted {
                scenes.extend(run.iter().map(|&row| groups.scene_of[row]));
                chosen.extend(run);
            }
        }
        chosen.sort_unstable();
        chosen
    }

    /// Fails unless this many of its frames are enough to calibrate on.
    pub fn require_enough(
        &self,
        held_out: usize,
        origin: &str,
        false_alarm_rate: f64,
    ) -> Result<()> {
        let needed = Calibration::frames_needed(false_alarm_rate);
        let (frames, remedy) = match self.was_trained_on.contains(&true) {
            _ if held_out >= needed => return Ok(()),
            true => (
                format!("{held_out} held-out frames that the weights were not fitted on"),
                format!(
                    "it takes {needed}: give the frames and options that trained them, or give calibration frames that are new to them"
                ),
            ),
            false => (
                format!("{held_out} readable held-out frames in {origin}"),
                format!("it takes {needed}: add frames, or raise the false-alarm rate"),
            ),
        };
        Err(too_few(&frames, false_alarm_rate, remedy))
    }

    /// For each network's format, the fingerprints of these rows.
    pub fn fingerprints_of(
        &self,
        rows: &[usize],
        networks: &[Network],
    ) -> Vec<(Format, BTreeSet<u32>)> {
        let of_network = |(index, network): (usize, &Network)| {
            (
                network.settings.format,
                rows.iter().map(|&row| self.fingerprints[row][index]).collect(),
            )
        };
        networks.iter().enumerate().map(of_network).collect()
    }
}

/// Frames to fit on, of which those that equal a held-out one come as [`Error::Copy`].
pub struct WithoutCopies<'a> {
    pub frames: &'a dyn Frames,
    pub held_out: Vec<(Format, BTreeSet<u32>)>,
}

impl Frames for WithoutCopies<'_> {
    fn count(&self) -> usize {
        self.frames.count()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        self.frames.frame(index)
    }

    fn prepared(&self, index: usize, formats: &[Format]) -> Result<Vec<u8>> {
        let bytes = self.frames.prepared(index, formats)?;
        let first = fingerprint(Format::split(formats, &bytes)[0]);
        let is_copy = self
            .held_out
            .iter()
            .any(|(format, known)| *format == formats[0] && known.contains(&first));
        if is_copy { Err(Error::Copy(index)) } else { Ok(bytes) }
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
