//! Finds the mask of each frame.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Match, Name, files_in, pair};
use crate::text::shown;
use crate::{Error, Result};

/// What data sets put after a frame's stem, with the preferred first. Cityscapes has several masks of
/// a frame, and any other ending of theirs comes last.
const ENDINGS: [&str; 11] = [
    "_gtFine_labelTrainIds",
    "_gtFine_labelIds",
    "_gtCoarse_labelTrainIds",
    "_gtCoarse_labelIds",
    "_train_id",
    "_labels_semantic",
    "_mask",
    "_labels",
    "_label",
    "_gt",
    "_gtFine_instanceIds",
];
const CITYSCAPES_FRAME: &str = "_leftImg8bit";

/// The PNG masks of some frames.
#[derive(Clone, Debug)]
pub struct Masks(HashMap<PathBuf, Result<PathBuf, String>>);

impl Masks {
    /// Searches a folder to any depth. A mask has its frame's stem, with or without a usual ending such
    /// as `_mask`. Among equal stems, its folders must agree with the frame's.
    pub fn find(folder: &Path, frames: &[PathBuf]) -> Result<Self> {
        let mut names: Vec<_> = frames.iter().map(|frame| Name::of_file(frame)).collect();
        let (own, stems): (HashSet<_>, HashSet<_>) = (
            frames.iter().flat_map(std::path::absolute).collect(),
            names.iter().map(|it| it.stem.clone()).collect(),
        );
        names.iter_mut().for_each(|it| it.stem = it.stem.trim_end_matches(CITYSCAPES_FRAME).into());

        let mut masks = BTreeMap::new();
        for path in files_in(folder, "png")? {
            let mut name = Name::of(&path.strip_prefix(folder).unwrap_or(&path).to_string_lossy());
            let (stem, rank) = if stems.contains(&name.stem) {
                (&*name.stem, 0)
            } else {
                without_ending(&name.stem)
            };
            name.stem = stem.trim_end_matches(CITYSCAPES_FRAME).into();
            if !std::path::absolute(&path).is_ok_and(|path| own.contains(&path)) {
                let best = masks.entry(name).or_insert((rank, path.clone()));
                *best = (rank, path).min(best.clone());
            }
        }
        let (labels, paths): (Vec<_>, Vec<_>) =
            masks.into_iter().map(|(name, (_, path))| (name, path)).unzip();
        let mask = |found| match found {
            Match::None => None,
            Match::Label(mask) => Some(Ok(paths[mask].clone())),
            Match::EitherLabel(one, other) => {
                Some(Err(format!("it could be {} or {}", shown(&paths[one]), shown(&paths[other]))))
            }
            Match::SharedWith { label, frame } => Some(Err(format!(
                "{} could belong to {} too",
                shown(&paths[label]),
                shown(&frames[frame])
            ))),
        };
        let found = frames.iter().zip(pair(&names, &labels));
        Ok(Self(found.filter_map(|(frame, found)| Some((frame.clone(), mask(found)?))).collect()))
    }

    /// The mask of one of the frames. Fails if it cannot be told from another.
    pub fn of(&self, frame: &Path) -> Result<Option<&Path>> {
        let unclear = |cause| Error::unreadable(format!("the mask of {}", shown(frame)), cause);
        self.0.get(frame).map(|mask| mask.as_deref().map_err(unclear)).transpose()
    }
}

/// A mask's stem as its frame has it, and the rank of its ending.
fn without_ending(stem: &str) -> (&str, usize) {
    let usual =
        (1..).zip(ENDINGS).find_map(|(rank, ending)| Some((stem.strip_suffix(ending)?, rank)));
    usual.unwrap_or((stem.split("_gtFine_").next().unwrap_or(stem), usize::MAX))
}
