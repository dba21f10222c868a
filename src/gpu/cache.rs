//! Keeps each program's compiled pipelines on disk, for drivers that do not.
//!
//! The cache only saves time, so a file that cannot be read or written is passed over.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Dispatch, Gpu};

const EXTENSION: &str = "pipelines";
/// The programs that are kept. The oldest go first.
const MOST_FILES: usize = 64;

pub(super) fn default_folder() -> Option<PathBuf> {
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
            write(&self.path, &data).ok();
        }
    }
}

fn write(path: &Path, data: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("the path was joined to a folder");
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&[&crc32fast::hash(data).to_le_bytes(), data].concat())?;
    draft.persist(path)?;

    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let mut ours: Vec<_> = paths.filter(|it| it.extension() == Some(EXTENSION.as_ref())).collect();
    ours.sort_by_cached_key(|path| Reverse(fs::metadata(path).and_then(|it| it.modified()).ok()));
    ours.iter().skip(MOST_FILES).try_for_each(fs::remove_file)
}
