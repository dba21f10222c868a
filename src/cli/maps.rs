//! The files that `score --maps` writes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use oddroad::data::{Framing, ImageFiles, NpyRows, Output, OutputKind, Shot};
use oddroad::report::heat_map;
use oddroad::{Detector, Error, Finding, Result};

const SUFFIX: &str = ".map.png";

pub struct Maps {
    scale: [f32; 2],
    framing: Framing,
    /// Whether to write the values of each map too.
    is_raw: bool,
    /// For each input file, its map's path less the suffix. A video's is a folder.
    stems: Vec<PathBuf>,
}

impl Maps {
    /// Mirrors the inputs' subfolders, and numbers names that would still be equal.
    pub fn new(
        detector: &Detector,
        folder: &Path,
        files: &ImageFiles,
        is_raw: bool,
    ) -> Result<Self> {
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
        let (mut taken, mut of_file) = (HashSet::new(), HashMap::new());
        let mut new_stem = |index| {
            let stem = folder.join(files.inner_path(index)).with_extension("");
            let mut names = [stem.clone()]
                .into_iter()
                .chain((2..).map(|it| extended(&stem, &format!("-{it}"))));
            // Some file systems ignore case.
            names
                .find(|name| taken.insert(name.to_string_lossy().to_lowercase()))
                .expect("numbers do not end")
        };
        // Rows name a video once for each frame.
        let stem = |(index, path)| of_file.entry(path).or_insert_with(|| new_stem(index)).clone();
        let stems = files.paths().iter().enumerate().map(stem).collect();
        Ok(Self { scale, framing: detector.framing().clone(), is_raw, stems })
    }

    pub fn write(&self, shot: &Shot, found: &Finding) -> Result<PathBuf> {
        let path = match (&self.stems[shot.file], shot.place.frame) {
            (stem, None) => extended(stem, SUFFIX),
            (folder, Some(frame)) => {
                let camera =
                    shot.place.camera.as_deref().filter(|&it| it != "0").unwrap_or_default();
                folder.join(folder_of(camera)).join(format!("{frame:06}{SUFFIX}"))
            }
        };
        OutputKind::Png.require_replaceable(&path)?;
        let (picture, map) =
            found.picture.as_ref().zip(found.map.as_ref()).expect("both were asked for");
        if self.is_raw {
            let path = path.with_extension("npy");
            OutputKind::Features.require_replaceable(&path)?;
            let mut file = NpyRows::create(&path)?;
            map.rows().into_iter().try_for_each(|row| file.push(&row.to_vec()))?;
            file.commit()?;
        }
        let map = self.framing.spread(map.view(), found.size);
        Output::save_png(&path, &heat_map(picture, map.view(), self.scale)).map(|()| path)
    }
}

/// A camera's subfolder. A topic's name comes from the bag, and must not lead out of the folder.
fn folder_of(camera: &str) -> PathBuf {
    let parts = camera.split('/').filter(|part| !part.is_empty());
    parts.map(|part| part.replace(|it: char| !it.is_alphanumeric() && it != '-', "_")).collect()
}

fn extended(path: &Path, ending: &str) -> PathBuf {
    OsString::from_iter([path.as_os_str(), ending.as_ref()]).into()
}
