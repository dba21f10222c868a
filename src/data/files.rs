//! Turns what a user names (images, folders and lists) into a sequence of image files.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use image::DynamicImage;
use walkdir::{DirEntry, WalkDir};

use super::{Frames, read_image};
use crate::{Error, Result};

const READABLE: [&str; 12] =
    ["jpg", "jpeg", "jfif", "png", "bmp", "ppm", "pgm", "pbm", "pnm", "tif", "tiff", "webp"];
/// Pictures and videos that cannot be read. They are listed all the same, so that each is named
/// as unreadable rather than left out in silence.
const UNREADABLE: [&str; 18] = [
    "gif", "heic", "heif", "avif", "jxl", "jp2", "exr", "dng", "mp4", "m4v", "mov", "mkv", "avi",
    "webm", "ts", "mpg", "h264", "h265",
];

/// Image files, in order.
#[derive(Clone, Debug, Default)]
pub struct ImageFiles {
    paths: Vec<PathBuf>,
    sources: Vec<PathBuf>,
}

impl ImageFiles {
    /// Finds the frames in each source, keeping the sources' order. A source is one of:
    ///
    /// - an image;
    /// - a folder, searched to any depth in natural name order, without hidden entries;
    /// - a `.txt` list of images and folders, one a line, or `-` for one on standard input.
    ///   A relative line starts from the working folder or from the list's own.
    ///
    /// A source with no frames is an error. A damaged file is only found when it is read.
    pub fn find(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut files = Self::default();
        for source in sources {
            let source = source.as_ref();
            let (before, mut others) = (files.paths.len(), BTreeSet::new());
            if source == Path::new("-") || (extension(source) == "txt" && !source.is_dir()) {
                read_list(source)?.iter().try_for_each(|entry| files.add(entry, &mut others))?;
            } else {
                fs::metadata(source).map_err(Error::io("read", source))?;
                files.add(source, &mut others)?;
            }
            if files.paths.len() == before {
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
            let extension = extension(&file);
            if READABLE.iter().chain(&UNREADABLE).any(|&known| known == extension) {
                self.paths.push(file);
            } else if !extension.is_empty() {
                others.insert(format!(".{extension}"));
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

    /// The subfolder of its source that a frame lies in or, among several sources, the folder
    /// that is its source.
    fn class(&self, index: usize) -> Option<String> {
        let within = |source| Some((source, self.paths[index].strip_prefix(source).ok()?));
        let (source, inner): (&PathBuf, _) = self.sources.iter().find_map(within)?;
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
pub(crate) fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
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

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn describe(source: &Path) -> String {
    if source == Path::new("-") { "standard input".into() } else { source.display().to_string() }
}

fn nothing_in(source: &Path, others: &BTreeSet<String>) -> Error {
    let mut problem = format!("there are no frames in {}", describe(source));
    if !others.is_empty() {
        let others: Vec<_> = others.iter().take(5).map(String::as_str).collect();
        problem += &format!(", only files such as {}", others.join(", "));
    }
    Error::invalid(problem, "give JPEG, PNG, BMP, PNM, TIFF or WebP images")
}

fn read_list(list: &Path) -> Result<Vec<PathBuf>> {
    let mut bytes = Vec::new();
    let read = match list == Path::new("-") {
        true => io::stdin().read_to_end(&mut bytes),
        false => fs::File::open(list).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.map_err(Error::io("read", list))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;

    let resolve = |line: &str| {
        // Windows Explorer's "Copy as path" quotes each one.
        let unquoted = line.strip_prefix('"').and_then(|line| line.strip_suffix('"'));
        let here = PathBuf::from(unquoted.unwrap_or(line));
        let beside = list.with_file_name(&here);
        match (here.canonicalize(), beside.canonicalize()) {
            (Ok(one), Ok(other)) if one != other => Err(Error::invalid(
                format!("{line} in {} is both here and beside the list", list.display()),
                "use absolute paths, or run from the list's folder",
            )),
            (Err(_), Ok(_)) => Ok(beside),
            _ => Ok(here),
        }
    };
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).map(resolve).collect()
}
