//! Images, videos and bags as one stream of frames, whose length may be known only at its end.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bag::{self, Topics};
use super::cameras::{is_named, listed};
use super::kind::Kind;
use super::list::{self, STANDARD_INPUT};
use super::picks::Picks;
use super::shot::{Content, Shots, with_runs_joined};
use super::{Cameras, Frames, ImageFiles, Place, Shot, Video, image, require_ffmpeg};
use crate::{Error, Result};

/// Every frame of some images, videos and bags, in order.
#[derive(Clone, Debug)]
pub struct Footage {
    files: Arc<ImageFiles>,
    every: NonZeroU64,
    cameras: Cameras,
    /// The topics of each bag, or why it cannot be read.
    bags: Arc<HashMap<PathBuf, Result<Topics, String>>>,
}

impl Footage {
    /// Every frame of what [`ImageFiles::find`] finds.
    pub fn find(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Self::new(ImageFiles::find(sources)?, NonZeroU64::MIN)
    }

    /// Each image, and every `every`th frame of each file with several. Fails if a video needs ffmpeg
    /// and there is none, or if a bag has several cameras.
    pub fn new(files: ImageFiles, every: NonZeroU64) -> Result<Self> {
        Self::with_cameras(files, every, Cameras::default())
    }

    /// Like [`new`](Self::new), with a choice of tracks and topics. Fails if no bag has a named topic.
    pub fn with_cameras(files: ImageFiles, every: NonZeroU64, cameras: Cameras) -> Result<Self> {
        let of_kind = |kind| {
            let all = files.paths().iter().zip(files.entries());
            all.filter(move |(_, entry)| entry.kind == Ok(kind))
        };
        of_kind(Kind::Video).next().map_or(Ok(()), |(path, _)| require_ffmpeg(path))?;
        let mut bags = HashMap::new();
        for (path, entry) in of_kind(Kind::Bag) {
            let read = || bag::topics(path).map_err(|cause| cause.to_string());
            if let (Ok(topics), None) =
                (bags.entry(path.clone()).or_insert_with(read), &entry.camera)
            {
                cameras.topics(path, topics)?;
            }
        }
        let topics: Topics = bags.values().flatten().flat_map(Topics::clone).collect();
        if let Some(name) = cameras.names().find(|name| !topics.keys().any(|it| is_named(it, name)))
        {
            let remedy = match listed(&topics) {
                none if none.is_empty() => {
                    "give a bag's topic, a video's track by number, or all".into()
                }
                topics => format!("give one of {topics}"),
            };
            return Err(Error::invalid(
                format!("there is no camera {name:?} in {}", files.origin()),
                remedy,
            ));
        }
        Ok(Self { files: files.into(), every, cameras, bags: bags.into() })
    }

    /// The footage's files.
    pub fn files(&self) -> &ImageFiles {
        &self.files
    }

    /// The number of frames, unless a file has several.
    pub fn count(&self) -> Option<usize> {
        let count = self.files.count();
        (0..count).all(|file| !self.has_several(file) || self.is_pick(file)).then_some(count)
    }

    /// The frames in order, and a file's cameras one after another. A run of damaged frames comes as
    /// one shot, and so does anything else that is left out.
    pub fn shots(&self) -> impl Iterator<Item = Shot> + Send + use<> {
        with_runs_joined(self.each_shot())
    }

    /// Like [`shots`](Self::shots), with a shot for each damaged frame.
    pub(crate) fn each_shot(&self) -> Shots {
        self.by_file(|_| None)
    }

    /// The frames of the files that standard input names, as its lines arrive.
    pub(crate) fn from_standard_input(every: NonZeroU64, cameras: Cameras) -> Result<Shots> {
        let lines = list::entries(Path::new(STANDARD_INPUT))?.enumerate();
        Ok(Box::new(lines.flat_map(move |(file, path)| {
            let files = path.and_then(|path| match path.is_dir() {
                true => ImageFiles::find([path]),
                false => ImageFiles::at([Place::of(&path)]),
            });
            let footage = files.and_then(|files| Self::with_cameras(files, every, cameras.clone()));
            let shots = footage
                .map_or_else(|it| one(Shot::failed(Place::default(), it)), |it| it.each_shot());
            shots.map(move |shot| Shot { file, ..shot })
        })))
    }

    /// The frames of each camera, if any file is asked for several. The first also gets what has none.
    pub(crate) fn by_camera(&self) -> Vec<(String, Shots)> {
        let cameras_of =
            |file| if self.is_pick(file) { Vec::new() } else { self.cameras_of(file).0 };
        let cameras: Arc<Vec<_>> = Arc::new((0..self.files.count()).map(cameras_of).collect());
        if cameras.iter().all(|of_file| of_file.len() < 2) {
            return Vec::new();
        }
        let shots = |(index, camera): (usize, &String)| {
            let (footage, cameras, name) = (self.clone(), cameras.clone(), Some(camera.clone()));
            let shots = self.by_file(move |file| match &cameras[file] {
                of_file if of_file.contains(&name) => {
                    let place =
                        Place { camera: name.clone(), ..Place::of(&footage.files.paths()[file]) };
                    Some(footage.read_camera(file, place, footage.every))
                }
                of_file if index == 0 && of_file.iter().all(Option::is_none) => None,
                _ => Some(Box::new(std::iter::empty())),
            });
            (camera.clone(), shots)
        };
        BTreeSet::from_iter(cameras.iter().flatten().flatten())
            .into_iter()
            .enumerate()
            .map(shots)
            .collect()
    }

    /// The shots of each file in turn, unless `instead` gives others.
    fn by_file(&self, instead: impl Fn(usize) -> Option<Shots> + Send + 'static) -> Shots {
        let (footage, mut picks) = (self.clone(), Picks::new(self));
        Box::new((0..self.files.count()).flat_map(move |file| {
            let shots = instead(file).unwrap_or_else(|| match footage.is_pick(file) {
                true => one(picks.take(&footage, file)),
                false => footage.read(file, footage.every),
            });
            shots.map(move |shot| Shot { file, ..shot })
        }))
    }

    pub(super) fn every(&self) -> NonZeroU64 {
        self.every
    }

    pub(super) fn has_several(&self, file: usize) -> bool {
        matches!(self.files.entries()[file].kind, Ok(Kind::Pages | Kind::Video | Kind::Bag))
    }

    /// Whether a file stands for one of its frames, which a row has named.
    pub(super) fn is_pick(&self, file: usize) -> bool {
        self.has_several(file) && self.files.entries()[file].frame.is_some()
    }

    /// One in `every` frames of each chosen camera of a file.
    pub(super) fn read(&self, file: usize, every: NonZeroU64) -> Shots {
        let (footage, place) = (self.clone(), Place::of(&self.files.paths()[file]));
        let (cameras, missing) = self.cameras_of(file);
        let missing = missing.map(|cause| Shot::damaged(place.clone(), cause));
        let read =
            move |camera| footage.read_camera(file, Place { camera, ..place.clone() }, every);
        Box::new(missing.into_iter().chain(cameras.into_iter().flat_map(read)))
    }

    /// The cameras to read of a file, where `None` is its default, and why any others cannot be.
    fn cameras_of(&self, file: usize) -> (Vec<Option<String>>, Option<String>) {
        let (path, entry) = (&self.files.paths()[file], &self.files.entries()[file]);
        let of_row = entry.camera.clone().map(|camera| Cameras(vec![camera]));
        let cameras = of_row.as_ref().unwrap_or(&self.cameras);
        match (&entry.kind, self.bags.get(path)) {
            (_, Some(Err(cause))) => (Vec::new(), Some(cause.clone())),
            (_, Some(Ok(topics))) => {
                let chosen = cameras.topics(path, topics).unwrap_or_default();
                let missing =
                    cameras.names().find(|name| !topics.keys().any(|it| is_named(it, name)));
                let cause = |name| format!("it has no camera {name:?}, only {}", listed(topics));
                (chosen.into_iter().map(|topic| Some(topic.into())).collect(), missing.map(cause))
            }
            (Ok(Kind::Video), _) if cameras.takes_all() || !cameras.tracks().is_empty() => {
                // Reading a file that ffmpeg cannot open says why.
                let count = Video::track_count(path).max(1);
                let asked =
                    if cameras.takes_all() { (0..count).collect() } else { cameras.tracks() };
                let (chosen, missing): (Vec<_>, Vec<_>) =
                    asked.into_iter().partition(|&it| it < count);
                let cause =
                    |it| format!("it has no camera {it}, since its last track is {}", count - 1);
                (
                    chosen.iter().map(|track| Some(track.to_string())).collect(),
                    missing.first().map(cause),
                )
            }
            _ => (vec![None], None),
        }
    }

    /// The one reader for each kind of file.
    fn read_camera(&self, file: usize, place: Place, every: NonZeroU64) -> Shots {
        match &self.files.entries()[file].kind {
            Ok(Kind::Image) => one(place.into()),
            Ok(Kind::Pages) => {
                let pages = (0..).zip(image::pages(place.path.clone()));
                Box::new(pages.filter(move |(it, page)| *it % every == 0 || page.is_err()).map(
                    move |(number, page)| {
                        let content = page.map_or_else(Content::damaged, Content::Decoded);
                        Shot::new(Place { frame: Some(number), ..place.clone() }, None, content)
                    },
                ))
            }
            Ok(Kind::Video) => {
                let track = place.camera.as_ref().and_then(|track| track.parse().ok());
                match Video::file(&place.path, track, every) {
                    Ok(video) => Box::new(video),
                    Err(error) => one(Shot::failed(place, error)),
                }
            }
            Ok(Kind::Bag) => {
                let topics = self.bags[&place.path].iter().flatten();
                let channels = topics
                    .filter(|it| Some(it.0) == place.camera.as_ref())
                    .flat_map(|it| it.1.clone());
                bag::shots(place.clone(), channels.collect(), every)
            }
            Ok(Kind::Unsupported(cause)) => one(Shot::damaged(place, cause)),
            Err(cause) => one(Shot::damaged(place, cause)),
        }
    }
}

fn one(shot: Shot) -> Shots {
    Box::new([shot].into_iter())
}
