//! Keeps each program's compiled pipelines on disk, for drivers that do not.
//!
//! The cache only saves time, so a file that cannot be read or written is passed over.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Dispatch, Gpu};

const EXTENSION: &str = "pipelines";
/// The files of each kind that are kept. The oldest go first.
const MOST_FILES: usize = 64;

pub(crate) fn default_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("ODDROAD_CACHE").map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("oddroad")));
    folder.filter(|folder| !folder.as_os_str().is_empty())
}

/// The pipelines of one program. Its file is a CRC-32 and then wgpu's data.
pub(super) struct Cache {
    pub pipelines: wgpu::PipelineCache,
    path: PathBuf,
    saved: Option<Vec<u8>>,
}

impl Cache {
    pub fn open(gpu: &Gpu, dispatches: &[&Dispatch]) -> Option<Self> {
        let possible = gpu.device.features().contains(wgpu::Features::PIPELINE_CACHE);
        let folder = gpu.cache_folder.as_ref().filter(|_| possible)?;
        let adapter = wgpu::util::pipeline_cache_key(&gpu.adapter().info())?;
        // Two programs with one name cost only time: the driver finds a pipeline by its code.
        let mut program = crc32fast::Hasher::new();
        dispatches.iter().for_each(|dispatch| program.update(dispatch.source.as_bytes()));
        let path = folder.join(format!("{adapter}_{:08x}.{EXTENSION}", program.finalize()));

        let saved = fs::read(&path).ok().and_then(|file| {
            let (checksum, data) = file.split_first_chunk()?;
            (crc32fast::hash(data).to_le_bytes() == *checksum).then(|| data.to_vec())
        });
        Some(Self { pipelines: gpu.pipeline_cache(saved.as_deref()), path, saved })
    }

    /// Writes the file, if the driver has compiled something that it lacks.
    pub fn save(self) {
        let data = self.pipelines.get_data();
        if let Some(data) = data.filter(|data| Some(data.len()) != self.saved.map(|it| it.len())) {
            write(&self.path, &[&crc32fast::hash(&data).to_le_bytes(), &data[..]].concat()).ok();
        }
    }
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
