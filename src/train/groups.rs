//! Divides the known frames into groups that calibration keeps whole.
//!
//! A frame scores too low when a near copy or a neighbour of it was fitted on, and the threshold is then
//! too low for new frames. So frames are grouped by scene, and scenes by drive or into long runs.

use std::collections::HashMap;

use ndarray::ArrayView2;

use super::scenes::scenes_of;
use crate::stats::Calibration;
use crate::{Error, Result};

/// The folds of a pretrained network. A trained one holds out one of them.
pub const FOLDS: usize = 5;
/// The runs that are dealt to the folds in turn. A condition with over a twentieth of the scenes then
/// lies in two folds, so that it is never wholly unknown.
const RUNS: usize = 20;
/// The fewest drives that are kept whole, of which none may have over a quarter of the scenes.
pub const ENOUGH_DRIVES: usize = 10;

pub struct Groups {
    /// The scene of each frame.
    pub scene_of: Vec<usize>,
    /// The drive of each scene, which is that of its first frame.
    drives: Vec<usize>,
    pub drive_names: Vec<String>,
    /// The run of each scene.
    runs: Vec<usize>,
    /// Whether each run is made of whole drives.
    pub keeps_drives_whole: bool,
}

impl Groups {
    /// Takes each frame's signature and drive. Where the folders are classes, they `may_be_whole` only
    /// at the cost of a class that is never learned.
    pub fn new(
        signatures: ArrayView2<f32>,
        drive_of: impl Fn(usize) -> String,
        may_be_whole: bool,
    ) -> Self {
        let scene_of = scenes_of(signatures);
        let (mut drives, mut drive_names, mut numbers) = (Vec::new(), Vec::new(), HashMap::new());
        for (frame, &scene) in scene_of.iter().enumerate() {
            if scene == drives.len() {
                drives.push(*numbers.entry(drive_of(frame)).or_insert_with_key(|name| {
                    drive_names.push(name.clone());
                    drive_names.len() - 1
                }));
            }
        }
        let mut sizes = vec![0; drive_names.len()];
        drives.iter().for_each(|&drive| sizes[drive] += 1);
        let are_even = sizes.iter().all(|size| 4 * size <= drives.len());
        let keeps_drives_whole = may_be_whole && sizes.len() >= ENOUGH_DRIVES && are_even;
        let runs = match keeps_drives_whole {
            true => {
                let run_of_drive = runs_of(&sizes);
                drives.iter().map(|&drive| run_of_drive[drive]).collect()
            }
            false => runs_of(&vec![1; drives.len()]),
        };
        Self { scene_of, drives, drive_names, runs, keeps_drives_whole }
    }

    pub fn scene_count(&self) -> usize {
        self.drives.len()
    }

    pub fn drive(&self, frame: usize) -> usize {
        self.drives[self.scene_of[frame]]
    }

    pub fn run(&self, frame: usize) -> usize {
        self.runs[self.scene_of[frame]]
    }

    pub fn fold(&self, frame: usize) -> usize {
        self.run(frame) % FOLDS
    }

    /// The number of scenes, not of frames, says whether a rate can be promised.
    pub fn require_enough(&self, origin: &str, false_alarm_rate: f64) -> Result<()> {
        let needed = 3 * (Calibration::frames_needed(false_alarm_rate) + 1) / 2;
        let (frames, scenes) = (self.scene_of.len(), self.scene_count());
        if scenes >= needed {
            return Ok(());
        }
        Err(too_few(
            &format!("the {frames} frames in {origin} show only {scenes} distinct scenes, which"),
            false_alarm_rate,
            format!(
                "it takes {needed}: add longer or more varied drives or, for a fixed camera, give calibration frames"
            ),
        ))
    }
}

/// Cuts a sequence of units with these sizes into about [`RUNS`] even runs, numbered without gaps.
fn runs_of(sizes: &[usize]) -> Vec<usize> {
    let (total, mut before, mut run, mut last) = (sizes.iter().sum::<usize>(), 0, 0, 0);
    let next = |size: &usize| {
        let position = before * RUNS / total;
        run += usize::from(position != last);
        (before, last) = (before + size, position);
        run
    };
    sizes.iter().map(next).collect()
}

pub fn too_few(frames: &str, false_alarm_rate: f64, remedy: String) -> Error {
    let percent = (100.0 * false_alarm_rate) as f32;
    Error::invalid(
        format!("{frames} are too few to calibrate a {percent}% false-alarm rate"),
        remedy,
    )
}
