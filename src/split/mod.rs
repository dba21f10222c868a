//! Divides labelled frames into those to train on and the normal and novel ones to test on.

mod json;
mod masks;
mod rules;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

pub use masks::MaskIds;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
pub use rules::Rule;

use crate::data::bdd_ride;
use crate::error::within;
use crate::{Error, Result};

/// What is known of one frame.
#[derive(Clone, Debug, Default)]
struct Label {
    /// For each key that was labelled, such as `weather` or `object`, the names that apply.
    names: BTreeMap<String, BTreeSet<String>>,
    video: Option<String>,
}

/// The labels of some frames.
#[derive(Clone, Debug)]
pub struct Labels {
    frames: Vec<(PathBuf, Label)>,
    /// For each key, the names that a rule may use.
    known: BTreeMap<String, BTreeSet<String>>,
    /// Why the classes that some masks' ids stand for cannot be told.
    unclear_ids: Option<String>,
}

/// Frames by their use, each list in the order that they were given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Split {
    /// Normal frames of the rides that are not tested on.
    pub train: Vec<PathBuf>,
    /// Normal frames of the other rides.
    pub test_normal: Vec<PathBuf>,
    /// The frames that a rule names.
    pub test_novel: Vec<PathBuf>,
    /// The frames that no rule names, but whose labels do not answer every rule.
    pub unlabelled: Vec<PathBuf>,
}

impl Labels {
    /// Makes novel the frames that any rule names, and splits the normal ones by ride.
    ///
    /// A ride with a novel frame is tested on. Seeded others join it until at least `test_share` of
    /// the normal frames are.
    pub fn split(&self, rules: &[Rule], test_share: f64, seed: u64) -> Result<Split> {
        within("the share to test on", test_share, 0.0..=0.9)?;
        if let Some(reason) =
            self.unclear_ids.as_ref().filter(|_| !rules.iter().all(Rule::has_only_numbers))
        {
            return Err(Error::invalid(
                format!("cannot tell whether the masks hold train ids or label ids: {reason}"),
                "say which ids they are, or give the classes by number",
            ));
        }
        rules.iter().try_for_each(|rule| rule.check(&self.known))?;
        let (mut split, mut normal, mut tested) = (Split::default(), Vec::new(), HashSet::new());
        let several_folders = self.frames.windows(2).any(|it| it[0].0.parent() != it[1].0.parent());
        for (path, label) in &self.frames {
            let answers: Vec<_> = rules.iter().map(|rule| rule.names(label)).collect();
            let ride = ride(path, label, several_folders);
            if answers.contains(&Some(true)) {
                split.test_novel.push(path.clone());
                tested.insert(ride);
            } else if answers.contains(&None) {
                split.unlabelled.push(path.clone());
            } else {
                normal.push((path.clone(), ride));
            }
        }
        if normal.is_empty() && split.test_novel.is_empty() {
            let problem =
                format!("none of the {} frames has a label for these rules", self.frames.len());
            return Err(Error::invalid(problem, "give the labels that are named for these frames"));
        }

        let mut sizes = BTreeMap::<_, usize>::new();
        normal.iter().for_each(|(_, ride)| *sizes.entry(ride).or_default() += 1);
        let (already, mut others): (Vec<_>, Vec<_>) =
            sizes.into_iter().partition(|(ride, _)| tested.contains(*ride));
        others.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let mut count: usize = already.iter().map(|(_, size)| size).sum();
        // One ride is always left to train on.
        for (ride, size) in others.into_iter().skip(1) {
            if (count as f64) < test_share * normal.len() as f64 {
                tested.insert(ride.clone());
                count += size;
            }
        }
        for (path, ride) in normal {
            if tested.contains(&ride) { &mut split.test_normal } else { &mut split.train }
                .push(path);
        }
        Ok(split)
    }
}

/// What the frames of one ride share: the first eight characters of a BDD name, or else the video
/// in the label, or else the folder. In one flat folder, other frames are each their own ride.
fn ride(path: &Path, label: &Label, several_folders: bool) -> PathBuf {
    match (bdd_ride(path), &label.video, path.parent()) {
        (Some(ride), ..) => ride.into(),
        (_, Some(video), _) => video.into(),
        (_, _, Some(folder)) if several_folders => folder.into(),
        _ => path.into(),
    }
}
