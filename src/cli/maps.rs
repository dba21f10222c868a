//! The files that `score --maps` writes.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use oddroad::data::{ImageFiles, Output, Shot};
use oddroad::report::heat_map;
use oddroad::{Detector, Error, Finding, Result};

const SUFFIX: &str = ".map.png";

pub struct Maps {
    scale: [f32; 2],
    /// For each input file, its map's path less the suffix. A video's is a folder.
    stems: Vec<PathBuf>,
}

impl Maps {
    /// Mirrors the inputs' subfolders, and numbers names that would still be equal.
    pub fn new(detector: &Detector, folder: &Path, files: &ImageFiles) -> Result<Self> {
        let scale = detector.map_scale()?;
        Output::create(&folder.join(SUFFIX))?;
        let whole = folder.canonicalize().map_err(Error::io("write", folder))?;
        let is_map = |path: &&PathBuf| {
            path.canonicalize()
                .is_ok_and(|it| it.starts_with(&whole) && it.to_string_lossy().ends_with(SUFFIX))
        };
        if let Some(map) = files.paths().iter().find(is_map) {
            let problem =
                format!("{} is one of the inputs, and a map could replace it", map.display());
            return Err(Error::invalid(problem, "give --maps a folder outside the frames"));
        }
        let mut taken = HashSet::new();
        let stem = |index| {
            let stem = folder.join(files.inner_path(index)).with_extension("");
            let mut names = [stem.clone()]
                .into_iter()
                .chain((2..).map(|it| extended(&stem, &format!("-{it}"))));
            // Some file systems ignore case.
            names
                .find(|name| taken.insert(name.to_string_lossy().to_lowercase()))
                .expect("numbers do not end")
        };
        Ok(Self { scale, stems: (0..files.paths().len()).map(stem).collect() })
    }

    pub fn write(&self, shot: &Shot, found: &Finding) -> Result<PathBuf> {
        let path = match (&self.stems[shot.file], shot.place.frame) {
            (stem, None) => extended(stem, SUFFIX),
            (folder, Some(frame)) => folder.join(format!("{frame:06}{SUFFIX}")),
        };
        let (picture, map) = found.picture.as_ref().zip(found.map).expect("both were asked for");
        Output::save_png(&path, &heat_map(picture, map, self.scale)).map(|()| path)
    }
}

fn extended(path: &Path, ending: &str) -> PathBuf {
    OsString::from_iter([path.as_os_str(), ending.as_ref()]).into()
}
