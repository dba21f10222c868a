//! Labels from masks of Cityscapes class ids.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::rules::{CLASSES, OBJECT};
use super::{Label, Labels};
use crate::data::{Mask, Masks};
use crate::{Error, Result};

/// The id of a pixel that was not labelled.
const IGNORED: u16 = 255;

impl Labels {
    /// Reads the objects in `frames` from the PNG masks in a folder. A mask has its frame's stem,
    /// with or without BDD's `_train_id` after it. Rules may name a class or give its number.
    ///
    /// The error of a mask that cannot be read goes to `unreadable`, and its frame has no label.
    pub fn from_masks(
        frames: &[PathBuf],
        folder: &Path,
        mut unreadable: impl FnMut(Error) -> Result<()>,
    ) -> Result<Self> {
        let masks = Masks::find(folder)?;
        let ids_in = |frame: &PathBuf| {
            masks.of(frame)?.map_or(Ok(Vec::new()), |mask| Ok(Mask::read(mask)?.distinct()))
        };
        let ids: Vec<_> = frames.par_iter().map(ids_in).collect();

        let mut known: BTreeSet<_> = (0..CLASSES.len() as u16).flat_map(names_of).collect();
        let mut labelled = Vec::new();
        for (frame, ids) in frames.iter().zip(ids) {
            let ids = ids.or_else(|error| unreadable(error).map(|()| Vec::new()))?;
            let objects: BTreeSet<_> =
                ids.into_iter().filter(|&id| id != IGNORED).flat_map(names_of).collect();
            known.extend(objects.iter().cloned());
            let names =
                (!objects.is_empty()).then(|| (OBJECT.into(), objects)).into_iter().collect();
            labelled.push((frame.clone(), Label { names, video: None }));
        }
        Ok(Self { frames: labelled, known: BTreeMap::from([(OBJECT.into(), known)]) })
    }
}

fn names_of(id: u16) -> impl Iterator<Item = String> {
    CLASSES.get(usize::from(id)).map(|&name| name.into()).into_iter().chain([id.to_string()])
}
