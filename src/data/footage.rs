//! Images and videos as one stream of frames, whose length is known only at its end.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use image::DynamicImage;

use super::files::is_video;
use super::list::{self, STANDARD_INPUT};
use super::{ImageFiles, Place, Video, read_image};
use crate::{Error, Result};

/// Images and videos, in order.
#[derive(Clone, Debug)]
pub struct Footage {
    files: ImageFiles,
    every: NonZeroU64,
}

/// One frame of [`Footage`]. An image is decoded only when its picture is taken.
#[derive(Debug)]
pub struct Shot {
    /// The index of its file.
    pub file: usize,
    /// Where it came from.
    pub place: Place,
    /// When a video shows it.
    pub seconds: Option<f64>,
    decoded: Option<Result<DynamicImage>>,
}

impl Footage {
    /// Every frame of what [`ImageFiles::find`] finds.
    pub fn find(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Self::new(ImageFiles::find(sources)?, NonZeroU64::MIN)
    }

    /// Each image, and every `every`th frame of each video. Fails if a video needs ffmpeg and
    /// there is none.
    pub fn new(files: ImageFiles, every: NonZeroU64) -> Result<Self> {
        files
            .paths()
            .iter()
            .find(|path| is_video(path))
            .map_or(Ok(()), |it| Video::require_ffmpeg(it))?;
        Ok(Self { files, every })
    }

    /// Its files.
    pub fn files(&self) -> &ImageFiles {
        &self.files
    }

    /// The number of frames, unless there is a video.
    pub fn count(&self) -> Option<usize> {
        let paths = self.files.paths();
        (!paths.iter().any(|path| is_video(path))).then_some(paths.len())
    }

    /// Its frames, in order.
    pub fn shots(&self) -> impl Iterator<Item = Shot> + Send + use<> {
        shots_of(self.files.paths().to_vec().into_iter().map(Ok), self.every)
    }

    /// The frames of the files that standard input names, as its lines arrive.
    pub(crate) fn shots_from_standard_input(
        every: NonZeroU64,
    ) -> Result<impl Iterator<Item = Shot> + Send> {
        let files = |entry: Result<PathBuf>| match entry {
            Ok(folder) if folder.is_dir() => match ImageFiles::find([folder]) {
                Ok(files) => files.paths().iter().cloned().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            },
            file => vec![file],
        };
        Ok(shots_of(list::entries(Path::new(STANDARD_INPUT))?.flat_map(files), every))
    }
}

fn shots_of(
    files: impl Iterator<Item = Result<PathBuf>> + Send,
    every: NonZeroU64,
) -> impl Iterator<Item = Shot> + Send {
    files.enumerate().flat_map(move |(file, path)| {
        let failed = |error: Error| Shot::decoded(Place::default(), None, Err(error));
        let (image, video) = match path {
            Ok(path) if is_video(&path) => match Video::file(&path, every) {
                Ok(video) => (None, Some(video)),
                Err(error) => (Some(failed(error)), None),
            },
            Ok(path) => {
                let place = Place { path, frame: None };
                (Some(Shot { file, place, seconds: None, decoded: None }), None)
            }
            Err(error) => (Some(failed(error)), None),
        };
        image.into_iter().chain(video.into_iter().flatten()).map(move |shot| Shot { file, ..shot })
    })
}

impl Shot {
    pub(super) fn decoded(
        place: Place,
        seconds: Option<f64>,
        picture: Result<DynamicImage>,
    ) -> Self {
        Self { file: 0, place, seconds, decoded: Some(picture) }
    }

    /// Whether it is an image file, which can be read at any time.
    pub(super) fn is_unread(&self) -> bool {
        self.decoded.is_none()
    }

    /// Its pixels. A video's frame gives them only once.
    pub fn take_picture(&mut self) -> Result<DynamicImage> {
        self.decoded.take().unwrap_or_else(|| read_image(&self.place.path))
    }
}
