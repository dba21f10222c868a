//! Keeps each program's compiled pipelines on disk, for drivers that do not.
//!
//! The cache only saves time, so a file that cannot be read or written is passed over.

use std::fs;
use std::path::PathBuf;

use super::{Dispatch, Gpu};
use crate::cache::write;

const EXTENSION: &str = "pipelines";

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
