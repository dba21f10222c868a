//! Where a model's known frames are on this machine.
//!
//! A model keeps only the ends of their paths. The folders that those start from are noted in the
//! user's cache, so they do not travel with it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::data::fingerprint;
use crate::{Detector, cache};

/// The note only helps a report, so a failure to write it is passed over.
pub fn note(detector: &Detector) {
    let folders: Vec<_> = detector.folders.iter().filter_map(|folder| folder.to_str()).collect();
    if let Some(path) = path_of_note(detector).filter(|_| !folders.is_empty()) {
        cache::write(&path, serde_json::json!(folders).to_string().as_bytes()).ok();
    }
}

/// The folders in the note, and those above the model's file.
pub fn recall(detector: &Detector, model: &Path) -> Vec<PathBuf> {
    let note = path_of_note(detector).and_then(|path| fs::read(path).ok()).unwrap_or_default();
    let mut folders: Vec<PathBuf> = serde_json::from_slice(&note).unwrap_or_default();
    for above in std::path::absolute(model).iter().flat_map(|model| model.ancestors().skip(1)) {
        folders.extend((!folders.iter().any(|it| it == above)).then(|| above.to_owned()));
    }
    folders
}

fn path_of_note(detector: &Detector) -> Option<PathBuf> {
    let known: Vec<_> = detector.known_frames().iter().map(|known| known.fingerprint).collect();
    let name = format!("{:08x}.folders", fingerprint(bytemuck::cast_slice(&known)));
    cache::default_folder().filter(|_| !known.is_empty()).map(|folder| folder.join(name))
}
