//! Lists the files in a folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::kind::extension;
use crate::text::shown;
use crate::{Error, Result};

/// The folders that a NAS, Windows or macOS adds for thumbnails, snapshots and deleted files.
const SYSTEM_FOLDERS: [&str; 10] = [
    "@eaDir",
    "#recycle",
    "#snapshot",
    "@Recycle",
    "@Recently-Snapshot",
    "@__thumb",
    "__MACOSX",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
];

/// The files in a folder, to any depth and in natural name order, without hidden ones.
///
/// A folder counts once, however many links lead to it. A subfolder that cannot be read comes as its
/// path and the reason.
pub(super) fn walk(folder: &Path) -> Result<Vec<Result<PathBuf, (PathBuf, String)>>> {
    std::fs::read_dir(folder).map_err(Error::io("search", folder))?;
    let name = |entry: &DirEntry| entry.file_name().to_string_lossy().into_owned();
    let walk = WalkDir::new(folder).follow_links(true).sort_by(move |a, b| {
        natord::compare(&name(a), &name(b)).then_with(|| a.file_name().cmp(b.file_name()))
    });
    let mut covered = vec![folder.canonicalize().map_err(Error::io("search", folder))?];
    let is_wanted = |entry: &DirEntry| {
        if entry.depth() == 0 || !entry.file_type().is_dir() {
            return entry.depth() == 0 || !is_hidden(entry.file_name());
        }
        let Ok(real) = entry.path().canonicalize() else { return true };
        let lies_in =
            |top: &PathBuf| real.strip_prefix(top).is_ok_and(|inner| !inner.iter().any(is_hidden));
        let is_link = entry.path_is_symlink();
        let is_repeat = if is_link { covered.iter().any(lies_in) } else { covered.contains(&real) };
        let is_wanted = !is_repeat && !is_hidden(entry.file_name());
        covered.extend((is_link && is_wanted).then_some(real));
        is_wanted
    };
    let file = |entry: Result<DirEntry, walkdir::Error>| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => {
            let (path, reason) = (error.path().unwrap_or(folder).to_owned(), error.io_error()?);
            let is_broken_link = path.is_symlink() && !path.exists();
            let is_hidden = path.file_name().is_some_and(is_hidden);
            let names_a_file = is_broken_link && path.extension().is_some();
            (!is_hidden)
                .then(|| if names_a_file { Ok(path) } else { Err((path, reason.to_string())) })
        }
    };
    Ok(walk.into_iter().filter_entry(is_wanted).filter_map(file).collect())
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || SYSTEM_FOLDERS.iter().any(|&it| it == name)
}

/// The files with this extension in a folder. A subfolder that cannot be read is an error.
pub(crate) fn files_in(folder: &Path, wanted: &str) -> Result<Vec<PathBuf>> {
    let unreadable = |(path, cause)| Error::unreadable(shown(path), cause);
    let mut files = walk(folder)?.into_iter().collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
    files.retain(|file| extension(file) == wanted);
    if files.is_empty() {
        let problem = format!("there are no .{wanted} files in {}", shown(folder));
        return Err(Error::invalid(problem, "give labels as JSON files, or masks as PNG files"));
    }
    Ok(files)
}
