//! Small files in the user's cache folder.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The files of each kind that are kept. The oldest go first.
const MOST_FILES: usize = 64;

pub(crate) fn default_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("ODDROAD_CACHE").map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("oddroad")));
    folder.filter(|folder| !folder.as_os_str().is_empty())
}

/// Writes a file of the cache whole, and drops the oldest with its extension if there are too many.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("the path was joined to a folder");
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;

    let mut alike = files(folder, path.extension().expect("each kind of file has an extension"));
    alike.sort_by_cached_key(|path| Reverse(fs::metadata(path).and_then(|it| it.modified()).ok()));
    alike.iter().skip(MOST_FILES).try_for_each(fs::remove_file)
}

/// The files in `folder` with this extension.
pub(crate) fn files(folder: &Path, extension: impl AsRef<OsStr>) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension() == Some(extension.as_ref())).collect()
}
