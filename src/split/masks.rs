//! Labels from masks of Cityscapes' class ids.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::rules::OBJECT;
use super::{Label, Labels};
use crate::data::{Mask, Masks, stem};
use crate::{Error, Result};

/// Cityscapes' classes by train id, and by label id.
const TRAIN_IDS: &str = "road,sidewalk,building,wall,fence,pole,traffic light,traffic sign,\
    vegetation,terrain,sky,person,rider,car,truck,bus,train,motorcycle,bicycle";
const LABEL_IDS: &str = "unlabeled,ego vehicle,rectification border,out of roi,static,dynamic,ground,\
    road,sidewalk,parking,rail track,building,wall,fence,guard rail,bridge,tunnel,pole,polegroup,\
    traffic light,traffic sign,vegetation,terrain,sky,person,rider,car,truck,bus,caravan,trailer,\
    train,motorcycle,bicycle";

/// The id of a pixel that was not labelled.
const VOID: u16 = 255;

/// Cityscapes' two ways to number its classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum MaskIds {
    /// From 0 for road to 18 for bicycle, and 255 for void, as in BDD100K.
    Train,
    /// From 0 to 33, with 7 for road.
    Label,
}

/// The pixels with each id in one mask, and its numbering if its name says.
#[derive(Default)]
struct Tally(BTreeMap<u16, u64>, Option<MaskIds>);

impl Labels {
    /// Reads the objects in `frames` from the PNG masks in a folder, which [`Masks`] finds. Rules may
    /// name a class or give the number that the masks have for it.
    ///
    /// The error of a mask that cannot be read goes to `unreadable`, and its frame has no label.
    pub fn from_masks(
        frames: &[PathBuf],
        folder: &Path,
        unreadable: impl FnMut(Error) -> Result<()>,
    ) -> Result<Self> {
        Self::from_masks_with(frames, folder, None, unreadable)
    }

    /// Like [`from_masks`](Self::from_masks). Without `ids`, the masks' names or else their content
    /// tell the numbering. Where neither does, a rule that names a class is refused.
    pub fn from_masks_with(
        frames: &[PathBuf],
        folder: &Path,
        ids: Option<MaskIds>,
        mut unreadable: impl FnMut(Error) -> Result<()>,
    ) -> Result<Self> {
        let masks = Masks::find(folder, frames)?;
        let tally = |frame: &PathBuf| masks.of(frame)?.map_or(Ok(Tally::default()), Tally::of);
        let tallies: Vec<_> = frames.par_iter().map(tally).collect();
        let tallies = tallies
            .into_iter()
            .map(|it| it.or_else(|error| unreadable(error).map(|()| Tally::default())));
        let tallies = tallies.collect::<Result<Vec<_>>>()?;
        let by_content =
            ids.map_or_else(|| MaskIds::by_content(tallies.iter().filter(|it| it.1.is_none())), Ok);

        let mut known = BTreeSet::new();
        let mut label = |Tally(pixels, by_name): &Tally| {
            let classes = ids.or(*by_name).or(by_content.clone().ok()).map_or("", MaskIds::classes);
            let classes: Vec<_> = classes.split_terminator(',').collect();
            let names = |id: u16| {
                classes
                    .get(usize::from(id))
                    .map(|&it| it.into())
                    .into_iter()
                    .chain([id.to_string()])
            };
            let objects: BTreeSet<_> =
                pixels.keys().copied().filter(|&id| id != VOID).flat_map(names).collect();
            known.extend(objects.iter().cloned().chain((0..classes.len() as u16).flat_map(names)));
            let names =
                (!objects.is_empty()).then(|| (OBJECT.into(), objects)).into_iter().collect();
            Label { names, video: None }
        };
        let frames = frames.iter().cloned().zip(tallies.iter().map(&mut label)).collect();
        Ok(Self {
            frames,
            known: BTreeMap::from([(OBJECT.into(), known)]),
            unclear_ids: by_content.err(),
        })
    }
}

impl Tally {
    fn of(path: &Path) -> Result<Self> {
        let name = stem(path);
        let ends = |endings: [&str; 2]| endings.iter().any(|ending| name.ends_with(ending));
        let by_name = (ends(["_labelTrainIds", "_train_id"]).then_some(MaskIds::Train)).or(ends([
            "_labelIds",
            "_instanceIds",
        ])
        .then_some(MaskIds::Label));
        // An instance's id is a thousand times its class's, plus its own number.
        let class =
            |id: u16| if id >= 1000 && name.ends_with("_instanceIds") { id / 1000 } else { id };
        Ok(Self(
            Mask::read(path)?.counts().map(|(id, pixels)| (class(id), pixels)).collect(),
            by_name,
        ))
    }
}

impl MaskIds {
    fn classes(self) -> &'static str {
        if self == Self::Train { TRAIN_IDS } else { LABEL_IDS }
    }

    /// The numbering that masks have, or what keeps it from being told.
    fn by_content<'a>(tallies: impl Iterator<Item = &'a Tally>) -> Result<Self, String> {
        let mut pixels = BTreeMap::<u16, u64>::new();
        tallies
            .flat_map(|it| &it.0)
            .for_each(|(&id, count)| *pixels.entry(id).or_default() += count);
        let has_void = pixels.remove(&VOID).is_some();
        // Some sets of train ids have 19 for void.
        match (pixels.keys().next_back().unwrap_or(&0), has_void) {
            (highest @ 34.., _) => {
                Err(format!("they have the id {highest}, which Cityscapes does not"))
            }
            (highest @ 20.., true) => {
                Err(format!("they have the label id {highest} and the train id 255"))
            }
            (20.., false) => Ok(Self::Label),
            _ if !has_void && pixels.get(&7) > pixels.get(&0) => Err(
                "7 is common in them, which is road as a label id and a traffic sign as a train id"
                    .into(),
            ),
            _ => Ok(Self::Train),
        }
    }
}
