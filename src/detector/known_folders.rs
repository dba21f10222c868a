//! Where a model's known frames are on this machine.
//!
//! A model keeps only the ends of their paths. The folders that those start from are noted in the
//! user's cache, so they do not travel with it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::{Detector, KnownFrame};
use crate::data::{Frames, fingerprint};
use crate::gpu::cache;

/// Cuts each known frame's path down to its end. Returns the folders that were cut off.
pub(super) fn shorten_paths(known: &mut [KnownFrame], frames: &dyn Frames) -> Vec<PathBuf> {
    let indices: HashMap<_, _> =
        (0..frames.count()).map(|it| (frames.place(it).path, it)).collect();
    let mut folders = BTreeSet::new();
    for KnownFrame { place, .. } in known {
        let short = frames.short_path(indices[&place.path]);
        let (whole, depth) =
            (std::path::absolute(&place.path), short.iter().filter(|&it| it != ".").count());
        folders.extend(whole.ok().and_then(|whole| Some(whole.ancestors().nth(depth)?.to_owned())));
        place.path = short;
    }
    folders.into_iter().collect()
}

impl Detector {
    /// The files that a known frame's path may stand for: from the working folder, from where the model
    /// was trained on this machine, and from the folders above the model's file.
    pub fn locate<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        let elsewhere = self.folders.iter().map(move |folder| folder.join(path));
        [path.to_owned()].into_iter().chain(elsewhere).filter(|file| file.is_file())
    }

    /// The note only helps a report, so a failure to write it is passed over.
    pub(super) fn note_folders(&self) {
        let folders: Vec<_> = self.folders.iter().filter_map(|folder| folder.to_str()).collect();
        if let Some(note) = self.note().filter(|_| !folders.is_empty()) {
            cache::write(&note, serde_json::json!(folders).to_string().as_bytes()).ok();
        }
    }

    pub(super) fn recall_folders(&mut self, model: &Path) {
        let note = self.note().and_then(|note| fs::read(note).ok()).unwrap_or_default();
        self.folders = serde_json::from_slice(&note).unwrap_or_default();
        for folder in std::path::absolute(model).iter().flat_map(|model| model.ancestors().skip(1))
        {
            self.folders
                .extend((!self.folders.iter().any(|it| it == folder)).then(|| folder.to_owned()));
        }
    }

    fn note(&self) -> Option<PathBuf> {
        let known: Vec<_> = self.stages.known.iter().map(|known| known.fingerprint).collect();
        let name = format!("{:08x}.folders", fingerprint(bytemuck::cast_slice(&known)));
        cache::default_folder().filter(|_| !known.is_empty()).map(|folder| folder.join(name))
    }
}
