//! Pairs frames with their labels or masks, by stem and by the folders that tell drives apart.

use std::collections::{BTreeSet, HashMap, HashSet};

/// A frame's or a label's stem, and the names of the folders above it, the outermost first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name {
    pub folders: Vec<String>,
    pub stem: String,
}

/// What belongs to one frame.
#[derive(Debug, PartialEq)]
pub(crate) enum Match {
    None,
    Label(usize),
    /// Either of these labels could be the frame's.
    EitherLabel(usize, usize),
    /// The label could be this other frame's too.
    SharedWith {
        label: usize,
        frame: usize,
    },
}

impl Name {
    /// Takes the names in a path with either kind of slash, and drops the last one's extension.
    pub fn of(path: &str) -> Self {
        let parts = path.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part));
        let mut folders: Vec<_> = parts.map(String::from).collect();
        Self { stem: super::stem(folders.pop().unwrap_or_default().as_ref()), folders }
    }

    /// A file's name, with all the folders above it.
    pub fn of_file(path: &std::path::Path) -> Self {
        Self::of(&std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy())
    }
}

/// For each frame, the label with its stem whose folders agree best with its own.
///
/// Where the two sides share a folder's name, a label's folders must end as its frame's do, or the
/// reverse. Where they share none, folders say nothing and a stem must be unique.
pub(crate) fn pair(frames: &[Name], labels: &[Name]) -> Vec<Match> {
    let (frame_side, label_side) = (Side::of(frames), Side::of(labels));
    let frame_folders: Vec<_> =
        frames.iter().map(|it| frame_side.telling(it, &label_side)).collect();
    let label_folders: Vec<_> =
        labels.iter().map(|it| label_side.telling(it, &frame_side)).collect();
    let folders_matter = label_folders.iter().flatten().any(|it| frame_side.any.contains(it));
    let rank = |frame: usize, label: usize| match (&frame_folders[frame], &label_folders[label]) {
        _ if are_other_drives(&frames[frame], &labels[label]) => None,
        (ours, theirs) if ours == theirs => Some(2),
        _ if !folders_matter => Some(0),
        (ours, theirs) if ours.ends_with(theirs) => Some(u8::from(!theirs.is_empty())),
        (ours, theirs) => (!ours.is_empty() && theirs.ends_with(ours)).then_some(1),
    };
    // Thousands of drives can share a stem, so equal folders are looked up and not searched for.
    let (mut by_stem, mut exact) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, label) in labels.iter().enumerate() {
        by_stem.entry(&label.stem).or_default().push(index);
        exact.entry((&label.stem, &label_folders[index])).or_default().push(index);
    }
    let mut claims = HashMap::<usize, Vec<(u8, usize)>>::new();
    let mut best_of = |frame: usize| {
        let stem = &frames[frame].stem;
        let candidates = exact.get(&(stem, &frame_folders[frame])).or(by_stem.get(stem))?;
        let ranked = candidates.iter().filter_map(|&label| Some((rank(frame, label)?, label)));
        let top = ranked.clone().max()?.0;
        let best: Vec<_> = ranked.filter(|it| it.0 == top).map(|it| it.1).take(2).collect();
        claims.entry(best[0]).or_default().push((top, frame));
        Some((top, best))
    };
    let best: Vec<_> = (0..frames.len()).map(&mut best_of).collect();

    let outcome = |(frame, best): (usize, Option<(u8, Vec<usize>)>)| {
        let Some((own, best)) = best else { return Match::None };
        let rivals =
            claims[&best[0]].iter().filter(|it| frames[it.1].folders != frames[frame].folders);
        match (rivals.max(), &best[..]) {
            (Some(&(rival, _)), _) if rival > own => Match::None,
            (_, &[one, other]) => Match::EitherLabel(one, other),
            (Some(&(rival, frame)), _) if rival == own => {
                Match::SharedWith { label: best[0], frame }
            }
            _ => Match::Label(best[0]),
        }
    };
    best.into_iter().enumerate().map(outcome).collect()
}

/// Whether a frame and a label share only a frame's number, in folders with names of their own.
fn are_other_drives(frame: &Name, label: &Name) -> bool {
    const COMMON: &str = "image img frame data rgb jpg png mask label gt ann train val test seg";
    let is_unique_to = |one: &Name, other: &Name| {
        let is_common =
            |folder: &String| COMMON.split(' ').any(|it| folder.to_lowercase().contains(it));
        one.folders
            .last()
            .is_some_and(|folder| !is_common(folder) && !other.folders.contains(folder))
    };
    let is_number =
        frame.stem.trim_start_matches(|it: char| !it.is_ascii_digit()).parse::<u32>().is_ok();
    is_number && is_unique_to(frame, label) && is_unique_to(label, frame)
}

/// The folders' names that any of some paths has, and those that all have.
struct Side<'a> {
    any: HashSet<&'a str>,
    all: BTreeSet<&'a str>,
}

impl<'a> Side<'a> {
    fn of(names: &'a [Name]) -> Self {
        let sets =
            names.iter().map(|it| BTreeSet::from_iter(it.folders.iter().map(String::as_str)));
        Self {
            any: sets.clone().flatten().collect(),
            all: sets.reduce(|a, b| &a & &b).unwrap_or_default(),
        }
    }

    /// A path's folders, less those such as `images` that tell nothing on either side.
    fn telling(&self, name: &'a Name, other: &Side) -> Vec<&'a str> {
        let tells = |it: &&str| {
            !self.all.contains(it) || (other.any.contains(it) && !other.all.contains(it))
        };
        name.folders.iter().map(String::as_str).filter(tells).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame's label by number, `-` for none, and `?` where it cannot be told.
    fn paired(frames: &str, labels: &str) -> String {
        let [frames, labels] =
            [frames, labels].map(|it| Vec::from_iter(it.split(' ').map(Name::of)));
        let mark = |found| match found {
            Match::Label(label) => label.to_string(),
            Match::None => "-".into(),
            _ => "?".into(),
        };
        pair(&frames, &labels).into_iter().map(mark).collect()
    }

    #[test]
    fn a_frame_never_takes_another_drives_label() {
        let frames = "/set/day/0.jpg /set/night/0.jpg /set/night/1.jpg";
        assert_eq!(paired(frames, r"night\0.png day\0.png"), "10-");
        assert_eq!(paired(frames, "day/0 day/1"), "0--");
        assert_eq!(paired(frames, "day/0 dusk/0 dusk/1"), "0--");
        assert_eq!(paired(frames, "0 1"), "??1");
        assert_eq!(paired("/set/night/0", "day/0 night/0"), "1");
        assert_eq!(paired("/set/night/0", "day/0 dusk/0"), "-");
        assert_eq!(paired("/set/night/0", "day/0"), "-");
        assert_eq!(paired("/set/images/0", "day/0 dusk/0"), "?");
        assert_eq!(paired("/a/day/0 /b/day/0", "b/day/0 c/day/0"), "-0");
    }

    #[test]
    fn folders_that_tell_nothing_are_passed_over() {
        assert_eq!(paired("/images/a /images/b", "val/a b"), "01");
        assert_eq!(paired("/day/images/0 /night/images/0", "night/masks/0 day/masks/0"), "10");
        assert_eq!(paired("/train/city/a /val/town/b", "town/b city/a"), "10");
    }
}
