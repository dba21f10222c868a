//! Turns what a user names (files, folders, lists and rows) into a sequence of files.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use image::DynamicImage;
use rayon::prelude::*;

use super::kind::{Kind, extension};
use super::list::{self, STANDARD_INPUT};
use super::walk::walk;
use super::{Frames, Place, fingerprint, read_image, rows};
use crate::text::shown;
use crate::{Error, Result};

/// Files with frames, in order.
///
/// As [`Frames`] it gives one frame a file, so a file with several is an error there.
/// [`Footage`](super::Footage) reads every frame of every kind of file.
#[derive(Clone, Debug, Default)]
pub struct ImageFiles {
    paths: Vec<PathBuf>,
    entries: Vec<Entry>,
    sources: Vec<PathBuf>,
    passed_over: BTreeMap<String, usize>,
}

/// What is known of one of the paths.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// What the file holds, or why it or its folder cannot be read.
    pub kind: Result<Kind, String>,
    /// The one frame that a row names, and its camera.
    pub frame: Option<u64>,
    pub camera: Option<String>,
}

impl ImageFiles {
    /// Finds the frames in each source, keeping the sources' order. A source is one of:
    ///
    /// - an image, a video or an MCAP bag;
    /// - a folder, searched to any depth in natural name order, without hidden entries;
    /// - a `.txt` list of those, one a line, or `-` for one on standard input.
    ///   A relative line starts from the working folder or from the list's own;
    /// - a `.csv` file of rows, each of which names one frame.
    ///
    /// A source with no frames is an error. A damaged file is only found when it is read.
    pub fn find(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut files = Self::default();
        for source in sources {
            let (source, mut found) = (source.as_ref(), Self::default());
            let is_a = |kind| extension(source) == kind && !source.is_dir();
            if source == Path::new(STANDARD_INPUT) || is_a("txt") {
                let places = list::entries(source)?.map(|path| Ok(Place::of(&path?)));
                found.add(places.collect::<Result<_>>()?)?;
            } else if is_a("csv") {
                found.add(rows::places(source)?)?;
            } else {
                fs::metadata(source).map_err(Error::io("read", source))?;
                found.add(vec![Place::of(source)])?;
            }
            let is_unsupported = |entry: &Entry| matches!(entry.kind, Ok(Kind::Unsupported(_)));
            if found.paths.is_empty()
                || (source.is_dir() && found.entries.iter().all(is_unsupported))
            {
                return Err(found.nothing_in(source));
            }
            files.paths.append(&mut found.paths);
            files.entries.append(&mut found.entries);
            for (extension, count) in found.passed_over {
                *files.passed_over.entry(extension).or_default() += count;
            }
            files.sources.push(source.to_owned());
        }
        Ok(files)
    }

    /// The files and the single frames at these places. A missing one is only found when it is read.
    pub fn at(places: impl IntoIterator<Item = Place>) -> Result<Self> {
        let mut files = Self::default();
        files.add(places.into_iter().collect()).map(|()| files)
    }

    /// The files. One that several rows name comes once for each.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// How many files with each extension lie in the folders and hold no frames.
    pub fn passed_over(&self) -> &BTreeMap<String, usize> {
        &self.passed_over
    }

    /// The path of a file within the folder that it was found in, or else its name.
    pub fn inner_path(&self, index: usize) -> &Path {
        let name = || self.paths[index].file_name().unwrap_or_default().as_ref();
        let inner = self.within_source(index).map(|(_, inner)| inner);
        inner.filter(|inner| !inner.as_os_str().is_empty() && is_plain(inner)).unwrap_or_else(name)
    }

    /// Drops each file that came earlier or is in `other`, under any name. Returns how many.
    pub fn remove_repeats(&mut self, other: &Self) -> usize {
        let identity = |(path, entry): (&PathBuf, &Entry)| {
            (
                path.canonicalize().unwrap_or_else(|_| path.clone()),
                entry.frame,
                entry.camera.clone(),
            )
        };
        let mut seen: HashSet<_> = other.paths.iter().zip(&other.entries).map(identity).collect();
        let before = self.paths.len();
        let all = self.paths.drain(..).zip(self.entries.drain(..));
        (self.paths, self.entries) =
            all.filter(|(path, entry)| seen.insert(identity((path, entry)))).unzip();
        before - self.paths.len()
    }

    pub(super) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn within_source(&self, index: usize) -> Option<(&PathBuf, &Path)> {
        self.sources
            .iter()
            .find_map(|source| Some((source, self.paths[index].strip_prefix(source).ok()?)))
    }

    /// Adds files, the frames in folders, and single frames.
    fn add(&mut self, places: Vec<Place>) -> Result<()> {
        // Each is a place, whether it was named, and why its folder cannot be read.
        let mut candidates = Vec::new();
        for place in places {
            if !place.path.is_dir() {
                candidates.push((place, true, None));
                continue;
            }
            candidates.extend(walk(&place.path)?.into_iter().map(|file| match file {
                Ok(path) => (Place::of(&path), false, None),
                Err((path, cause)) => (Place::of(&path), false, Some(cause)),
            }));
        }
        let kind = |(place, is_named, failure): &(Place, bool, Option<String>)| {
            let named = || is_named.then(|| Kind::by_content(&place.path).unwrap_or(Kind::Image));
            failure.clone().map(Err).or_else(|| Kind::of(&place.path).or_else(named).map(Ok))
        };
        let kinds: Vec<_> = candidates.par_iter().map(kind).collect();
        for ((Place { path, frame, camera }, ..), kind) in candidates.into_iter().zip(kinds) {
            match kind {
                Some(kind) => {
                    self.paths.push(path);
                    self.entries.push(Entry { kind, frame, camera });
                }
                None => *self.passed_over.entry(extension(&path)).or_default() += 1,
            }
        }
        Ok(())
    }

    fn nothing_in(&self, source: &Path) -> Error {
        let others =
            self.passed_over.keys().cloned().chain(self.paths.iter().map(|it| extension(it)));
        let others = std::collections::BTreeSet::from_iter(others.filter(|it| !it.is_empty()));
        let others: Vec<_> = others.iter().take(5).map(|it| format!(".{it}")).collect();
        let problem = match others.join(", ") {
            none if none.is_empty() => format!("there are no frames in {}", describe(source)),
            others => {
                format!(
                    "the files in {} are in a format that cannot be read: {others}",
                    describe(source)
                )
            }
        };
        Error::invalid(
            problem,
            "give videos, MCAP bags, or JPEG, PNG, BMP, PNM, TIFF or WebP images",
        )
    }
}

impl Frames for ImageFiles {
    fn count(&self) -> usize {
        self.paths.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        let cause = match &self.entries[index].kind {
            Ok(Kind::Image) => return read_image(&self.paths[index]).map(Cow::Owned),
            Ok(Kind::Pages | Kind::Video | Kind::Bag) => {
                "it holds several frames, which `Footage` reads"
            }
            Ok(Kind::Unsupported(cause)) => cause,
            Err(cause) => cause.as_str(),
        };
        Err(Error::unreadable(self.place(index), cause))
    }

    fn place(&self, index: usize) -> Place {
        let Entry { frame, camera, .. } = self.entries[index].clone();
        Place { path: self.paths[index].clone(), frame, camera }
    }

    /// The path from the name of the source on, if the file lies in one.
    fn short_path(&self, index: usize) -> PathBuf {
        let path = &self.paths[index];
        match self.within_source(index).filter(|(_, inner)| is_plain(inner)) {
            Some((source, inner)) if source != path => harmless_name(source).join(inner),
            Some(_) if !is_plain(path) => path.file_name().unwrap_or_default().into(),
            _ => short_path(path),
        }
    }

    fn stamp(&self, index: usize) -> u32 {
        fs::read(&self.paths[index]).map_or(0, |bytes| fingerprint(&bytes))
    }

    /// The subfolder of its source that a frame lies in or, among several sources, the folder
    /// that is its source.
    fn class(&self, index: usize) -> Option<String> {
        let (source, inner) = self.within_source(index)?;
        let name = match inner.parent()?.components().next() {
            Some(subfolder) => subfolder.as_os_str(),
            None => source.file_name().filter(|_| self.sources.len() > 1)?,
        };
        Some(name.to_string_lossy().into_owned())
    }

    fn origin(&self) -> String {
        match &self.sources[..] {
            [source] => describe(source),
            sources => format!("{} sources", sources.len()),
        }
    }
}

/// A relative path as it is, and any other as the file's name and its folder's.
pub(super) fn short_path(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !is_plain(path) => harmless_name(folder).join(name),
        _ => path.to_owned(),
    }
}

/// A folder's name, or nothing for a home folder or a mount such as `/mnt/nas`.
fn harmless_name(folder: &Path) -> PathBuf {
    let is_home = dirs::home_dir().is_some_and(|home| home == folder);
    let names = folder.components().filter(|it| matches!(it, Component::Normal(_))).count();
    let is_private = is_home || (folder.has_root() && names <= 2);
    folder.file_name().filter(|_| !is_private).unwrap_or_default().into()
}

/// Whether a path is relative, and stays below where it starts.
fn is_plain(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// The ride that a name from BDD100K stands for, which is its first eight characters.
pub(crate) fn bdd_ride(path: &Path) -> Option<String> {
    let is_id = |part: &str| part.len() == 8 && part.bytes().all(|it| it.is_ascii_hexdigit());
    match stem(path).split('-').collect::<Vec<_>>()[..] {
        [ride, clip, ..] if is_id(ride) && is_id(clip) => Some(ride.into()),
        _ => None,
    }
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn describe(source: &Path) -> String {
    if source == Path::new(STANDARD_INPUT) { "standard input".into() } else { shown(source) }
}
