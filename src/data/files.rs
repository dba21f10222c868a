//! Turns what a user names (images, videos, folders and lists) into a sequence of files.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use image::DynamicImage;
use walkdir::{DirEntry, WalkDir};

use super::list::{self, STANDARD_INPUT};
use super::{Frames, Place, fingerprint, read_image};
use crate::{Error, Result};

const READABLE: [&str; 12] =
    ["jpg", "jpeg", "jfif", "png", "bmp", "ppm", "pgm", "pbm", "pnm", "tif", "tiff", "webp"];
const VIDEOS: [&str; 30] = [
    "mp4", "m4v", "mov", "mkv", "avi", "webm", "ts", "mts", "m2ts", "mpg", "mpeg", "wmv", "flv",
    "3gp", "ogv", "mxf", "nut", "y4m", "ivf", "h264", "264", "h265", "265", "hevc", "mjpeg",
    "mjpg", "vob", "lrv", "asf", "dv",
];
/// Pictures that cannot be read. They are listed all the same, so that each is named as unreadable
/// rather than left out in silence.
const UNREADABLE: [&str; 11] =
    ["gif", "heic", "heif", "avif", "jxl", "jp2", "exr", "dng", "cr2", "nef", "arw"];

/// Image files, in order. Videos among them are read through [`Footage`](super::Footage).
#[derive(Clone, Debug, Default)]
pub struct ImageFiles {
    paths: Vec<PathBuf>,
    sources: Vec<PathBuf>,
}

impl ImageFiles {
    /// Finds the frames in each source, keeping the sources' order. A source is one of:
    ///
    /// - an image or a video;
    /// - a folder, searched to any depth in natural name order, without hidden entries;
    /// - a `.txt` list of those, one a line, or `-` for one on standard input.
    ///   A relative line starts from the working folder or from the list's own.
    ///
    /// A source with no frames is an error. A damaged file is only found when it is read.
    pub fn find(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut files = Self::default();
        for source in sources {
            let source = source.as_ref();
            let (before, mut others) = (files.paths.len(), BTreeSet::new());
            if source == Path::new(STANDARD_INPUT)
                || (extension(source) == "txt" && !source.is_dir())
            {
                list::entries(source)?.try_for_each(|entry| files.add(&entry?, &mut others))?;
            } else {
                fs::metadata(source).map_err(Error::io("read", source))?;
                files.add(source, &mut others)?;
            }
            let mut found = files.paths[before..].iter();
            if found.len() == 0 || (source.is_dir() && found.all(|it| is_one_of(it, &UNREADABLE))) {
                return Err(nothing_in(source, &others));
            }
            files.sources.push(source.to_owned());
        }
        Ok(files)
    }

    /// The files.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The path of a file within the folder that it was found in, or else its name.
    pub fn inner_path(&self, index: usize) -> &Path {
        let name = || self.paths[index].file_name().unwrap_or_default().as_ref();
        let inner = self.within_source(index).map(|(_, inner)| inner);
        inner
            .filter(|inner| !inner.as_os_str().is_empty() && !inner.iter().any(|part| part == ".."))
            .unwrap_or_else(name)
    }

    fn within_source(&self, index: usize) -> Option<(&PathBuf, &Path)> {
        self.sources
            .iter()
            .find_map(|source| Some((source, self.paths[index].strip_prefix(source).ok()?)))
    }

    /// Drops each file that came earlier or is in `other`, under any name. Returns how many.
    pub fn remove_repeats(&mut self, other: &Self) -> usize {
        let identity = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let mut seen: HashSet<_> = other.paths.iter().map(identity).collect();
        let before = self.paths.len();
        self.paths.retain(|path| seen.insert(identity(path)));
        before - self.paths.len()
    }

    /// Adds a file, or the frames in a folder. `others` collects the extensions passed over.
    fn add(&mut self, path: &Path, others: &mut BTreeSet<String>) -> Result<()> {
        if !path.is_dir() {
            self.paths.push(path.to_owned());
            return Ok(());
        }
        for file in walk(path)? {
            if !is_one_of(&file, &READABLE) && file.extension().is_some() {
                others.insert(format!(".{}", extension(&file)));
            }
            if [&READABLE[..], &VIDEOS, &UNREADABLE].iter().any(|known| is_one_of(&file, known)) {
                self.paths.push(file);
            }
        }
        Ok(())
    }
}

impl Frames for ImageFiles {
    fn count(&self) -> usize {
        self.paths.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        read_image(&self.paths[index]).map(Cow::Owned)
    }

    fn place(&self, index: usize) -> Place {
        Place { path: self.paths[index].clone(), frame: None }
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

/// The files in a folder, to any depth, in natural name order and without hidden entries.
fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let name = |entry: &DirEntry| entry.file_name().to_string_lossy().into_owned();
    let walk = WalkDir::new(folder).follow_links(true).sort_by(move |a, b| {
        natord::compare(&name(a), &name(b)).then_with(|| a.file_name().cmp(b.file_name()))
    });
    let visible = |entry: &DirEntry| entry.depth() == 0 || !name(entry).starts_with('.');
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(visible) {
        files.push(match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path().unwrap_or(folder).to_owned() {
                broken_link if broken_link.is_symlink() && !broken_link.exists() => broken_link,
                folder => return Err(Error::io("search", &folder)(error.into())),
            },
        });
    }
    Ok(files)
}

/// The files with this extension in a folder, to any depth and without hidden ones.
pub(crate) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = walk(folder)?;
    files.retain(|file| is_one_of(file, &[extension]));
    if files.is_empty() {
        let problem = format!("there are no .{extension} files in {}", folder.display());
        return Err(Error::invalid(problem, "give --labels JSON files, or --masks PNG files"));
    }
    Ok(files)
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn is_video(path: &Path) -> bool {
    is_one_of(path, &VIDEOS)
}

fn is_one_of(path: &Path, extensions: &[&str]) -> bool {
    extensions.contains(&&*extension(path))
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn describe(source: &Path) -> String {
    if source == Path::new(STANDARD_INPUT) {
        "standard input".into()
    } else {
        source.display().to_string()
    }
}

fn nothing_in(source: &Path, others: &BTreeSet<String>) -> Error {
    let others: Vec<_> = others.iter().take(5).map(String::as_str).collect();
    let problem = match others.join(", ") {
        none if none.is_empty() => format!("there are no frames in {}", describe(source)),
        others => format!(
            "the files in {} are in a format that cannot be read: {others}",
            describe(source)
        ),
    };
    Error::invalid(problem, "give videos, or JPEG, PNG, BMP, PNM, TIFF or WebP images")
}
