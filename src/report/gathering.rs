//! What a report keeps of the frames as they are scored.

use image::DynamicImage;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::gallery::{self, Kept, thumbnail};
use super::top::Top;
use crate::data::{Place, Shot};
use crate::stats::{Colours, PixelFigures, SKETCH, sketch};
use crate::{Detector, Extras, Finding, Score, Truth};

const SHOWN: usize = 12;
/// The dots for frames that passed, and as many for those that were flagged.
const DOTS: usize = 500;
/// A gallery shows one frame from a stretch of video this long.
const MOMENT_SECONDS: f64 = 2.0;

/// Gathers findings for a page. It keeps a few numbers for each frame, and pictures of a bounded few.
pub struct Report<'a> {
    pub(super) detector: &'a Detector,
    pub(super) frames: Vec<Frame>,
    /// The truths that have been met, in order.
    pub(super) truths: Vec<Truth>,
    /// Each video's name, and its frames.
    pub(super) videos: Vec<(String, std::ops::Range<usize>)>,
    pub(super) dots: [Top<Dot>; 2],
    /// The most novel, the misses and the false alarms.
    pub(super) galleries: [Top<Kept>; 3],
    random: ChaCha8Rng,
    /// The inputs that could not be read.
    pub unreadable: usize,
    /// The figures from masks, if there were any.
    pub pixels: Option<PixelFigures>,
}

pub(super) struct Frame {
    pub truth: usize,
    pub colour: [f32; 3],
    pub score: Score,
    pub seconds: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Dot {
    name: String,
    score: Score,
    picture: Option<String>,
    /// The frame's truth or, where that is unknown, whether it was flagged.
    pub group: usize,
    #[serde(skip)]
    pub sketch: Vec<f32>,
}

impl<'a> Report<'a> {
    /// What the findings should be made with. A larger picture does no harm.
    pub const EXTRAS: Extras = Extras {
        features: true,
        map: false,
        nearest: false,
        reconstruction: false,
        picture: Some(gallery::LARGE),
    };

    /// A report on this detector's findings, with none yet.
    pub fn new(detector: &'a Detector) -> Self {
        Self {
            detector,
            frames: Vec::new(),
            truths: Vec::new(),
            videos: Vec::new(),
            dots: [DOTS; 2].map(Top::new),
            galleries: [SHOWN; 3].map(Top::new),
            random: ChaCha8Rng::seed_from_u64(0),
            unreadable: 0,
            pixels: None,
        }
    }

    /// Adds the next frame. For one from [`Scoring::stream`](crate::Scoring::stream), make the shot from
    /// its [`place`](crate::data::Frames::place).
    pub fn add(&mut self, truth: Truth, shot: &Shot, found: &Finding) {
        let (score, format, index) =
            (found.score, self.detector.pipeline().settings().format, self.frames.len());
        if shot.place.frame.is_some() && !shot.place.path.as_os_str().is_empty() {
            match (Place { frame: None, ..shot.place.clone() }.to_string(), self.videos.last_mut())
            {
                (name, Some((last, frames))) if name == *last && frames.end == index => {
                    frames.end += 1
                }
                (name, _) => self.videos.push((name, index..index + 1)),
            }
        }
        let known = self.truths.iter().rposition(|other| *other == truth);
        self.truths.extend(known.is_none().then(|| truth.clone()));
        let number = known.unwrap_or(self.truths.len() - 1);
        let colour = Colours::of_frame(&found.pixels[0], format.grey);
        self.frames.push(Frame { truth: number, colour, score, seconds: shot.seconds });

        let prepared = || format.picture(found.pixels[0].clone());
        let picture = || found.picture.clone().map_or_else(prepared, DynamicImage::from);
        self.dots[usize::from(score.novel)].offer(self.random.random(), None, || Dot {
            name: shot.place.to_string(),
            score,
            picture: thumbnail(&picture()).ok(),
            group: if truth == Truth::Unknown { score.novel.into() } else { number },
            sketch: sketch(found.features.as_deref().unwrap_or_default(), SKETCH),
        });
        let kind = if let Truth::Novel(kind) = &truth { kind.as_ref() } else { None };
        let keep = || Kept {
            name: shot.place.to_string(),
            kind: kind.cloned(),
            score,
            picture: picture(),
            pixels: found.pixels.concat(),
        };
        let moment =
            shot.seconds.map(|seconds| (self.videos.len(), (seconds / MOMENT_SECONDS) as i64));
        self.galleries[0].offer(score.score, moment, keep);
        match (&truth, score.novel) {
            (Truth::Novel(_), false) => self.galleries[1].offer(-score.score, moment, keep),
            (Truth::Normal, true) => self.galleries[2].offer(score.score, moment, keep),
            _ => {}
        }
    }
}
