//! One self-contained HTML page about some scored frames.

use std::collections::BTreeMap;

use image::DynamicImage;
use minijinja::context;
use minijinja::value::Serde;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::gallery::{self, Kept, thumbnail};
use super::top::Top;
use super::{Chart, charts, verdict};
use crate::data::Shot;
use crate::stats::{Colours, PixelFigures, auroc, sketch};
use crate::{Detector, Device, Extras, Figures, Finding, Result, Score, Truth};

const SHOWN: usize = 12;
/// The dots for frames that passed, and as many for those that were flagged.
const DOTS: usize = 500;
const KINDS: usize = 40;
const TIMELINES: usize = 12;
const GROUPS: usize = 8;
/// A gallery shows one frame from a stretch of video this long.
const MOMENT_SECONDS: f64 = 2.0;

/// Gathers findings for a page. It keeps a few numbers for each frame, and pictures of a bounded few.
pub struct Report<'a> {
    detector: &'a Detector,
    frames: Vec<Frame>,
    /// The truths that have been met, in order.
    truths: Vec<Truth>,
    /// Each video's name, and its frames.
    videos: Vec<(String, std::ops::Range<usize>)>,
    dots: [Top<Dot>; 2],
    /// The most novel, the misses and the false alarms.
    galleries: [Top<Kept>; 3],
    random: ChaCha8Rng,
    /// The inputs that could not be read.
    pub unreadable: usize,
    /// The figures from masks, if there were any.
    pub pixels: Option<PixelFigures>,
}

pub(super) struct Frame {
    truth: usize,
    colour: [f32; 3],
    pub score: Score,
    pub seconds: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Dot {
    name: String,
    score: Score,
    picture: Option<String>,
    /// Its truth or, where that is unknown, whether it was flagged.
    pub group: usize,
    #[serde(skip)]
    pub sketch: Vec<f32>,
}

#[derive(Serialize)]
struct Row {
    kind: String,
    figures: Figures,
    /// The AUROC of brightness, and of mean colour.
    baselines: [f64; 2],
}

impl<'a> Report<'a> {
    /// What the findings should be made with. A larger picture does no harm.
    pub const EXTRAS: Extras =
        Extras { features: true, map: false, nearest: false, picture: Some(gallery::LARGE) };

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

    /// Adds the next frame.
    pub fn add(&mut self, truth: Truth, shot: &Shot, found: &Finding) {
        let (score, format, index) =
            (found.score, self.detector.settings().format, self.frames.len());
        if shot.place.frame.is_some() {
            match (shot.place.path.display().to_string(), self.videos.last_mut()) {
                (name, Some((last, frames))) if name == *last && frames.end == index => {
                    frames.end += 1
                }
                (name, _) => self.videos.push((name, index..index + 1)),
            }
        }
        let known = self.truths.iter().rposition(|other| *other == truth);
        self.truths.extend(known.is_none().then(|| truth.clone()));
        let number = known.unwrap_or(self.truths.len() - 1);
        let colour = Colours::of_frame(found.pixels, format.grey);
        self.frames.push(Frame { truth: number, colour, score, seconds: shot.seconds });

        let prepared = || format.picture(found.pixels.to_vec());
        let picture = || found.picture.clone().map_or_else(prepared, DynamicImage::from);
        self.dots[usize::from(score.novel)].offer(self.random.random(), None, || Dot {
            name: shot.place.to_string(),
            score,
            picture: thumbnail(&picture()).ok(),
            group: if truth == Truth::Unknown { score.novel.into() } else { number },
            sketch: sketch(found.features.unwrap_or_default()),
        });
        let kind = if let Truth::Novel(kind) = &truth { kind.as_ref() } else { None };
        let keep = || Kept {
            name: shot.place.to_string(),
            kind: kind.cloned(),
            score,
            picture: picture(),
            prepared: prepared(),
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

    /// The page. The few frames that it shows are scored again on `device`, to explain them.
    pub fn html(&self, device: &Device) -> Result<String> {
        let (summary, rows) = (self.detector.summary(), self.rows()?);
        let kept: Vec<_> = self.galleries.iter().flat_map(Top::items).collect();
        let mut cards = gallery::cards(self.detector, device, &kept)?.into_iter();
        let galleries = self
            .galleries
            .each_ref()
            .map(|it| Vec::from_iter(cards.by_ref().take(it.items().count())));
        let flagged = self.frames.iter().filter(|frame| frame.score.novel).count();
        let verdict = match rows.split_last() {
            Some((pooled, kinds)) => {
                let kinds = kinds
                    .iter()
                    .map(|it| (&*it.kind, &it.figures, it.baselines[0].max(it.baselines[1])));
                verdict::of_figures(&pooled.figures, &kinds.collect::<Vec<_>>())
            }
            None => {
                let rate = summary.settings.false_alarm_rate;
                verdict::of_counts(flagged, self.frames.len(), rate, summary.calibration_frames)
            }
        };
        let dots: Vec<_> = self.dots.iter().flat_map(Top::items).collect();
        let context = context! {
            style => include_str!("page.css"),
            verdict => Serde(verdict),
            network => summary.settings.describe_network(),
            frames => self.frames.len(),
            flagged,
            unreadable => self.unreadable,
            pixels => Serde(self.pixels),
            charts => Serde(self.charts(!rows.is_empty(), summary.threshold).iter().map(Chart::svg).collect::<Vec<_>>()),
            components => Serde(charts::components(&dots, &self.groups()).map(|chart| chart.svg())),
            timelines => Serde(self.timelines(summary.threshold)),
            videos => self.videos.len(),
            kinds => self.truths.iter().filter(|it| matches!(it, Truth::Novel(Some(_)))).count(),
            rows => Serde(rows),
            dots => Serde(dots),
            galleries => Serde(galleries),
            model => Serde(summary),
        };
        Ok(super::render(include_str!("page.html"), context))
    }

    fn of<T>(&self, wanted: impl Fn(&Truth) -> bool, value: impl Fn(&Frame) -> T) -> Vec<T> {
        self.frames.iter().filter(|frame| wanted(&self.truths[frame.truth])).map(value).collect()
    }

    /// The scores of the normal frames and of these novel ones, by the model and by the baselines.
    fn rivals(&self, novel: &dyn Fn(&Truth) -> bool) -> [(&'static str, [Vec<f32>; 2]); 3] {
        let colours = self.detector.colours();
        let both =
            |score: &dyn Fn(&Frame) -> f32| [self.of(is_normal, score), self.of(novel, score)];
        [
            ("the model", both(&|frame| frame.score.score)),
            ("brightness", both(&|frame| colours.brightness_score(frame.colour))),
            ("mean colour", both(&|frame| colours.colour_score(frame.colour))),
        ]
    }

    /// A row for each kind and then one for all, unless normal or novel frames are lacking.
    fn rows(&self) -> Result<Vec<Row>> {
        if !(self.truths.iter().any(is_normal) && self.truths.iter().any(is_novel)) {
            return Ok(Vec::new());
        }
        let row = |kind: &str, novel: &dyn Fn(&Truth) -> bool| {
            let figures =
                Figures::new(&self.of(is_normal, |it| it.score), &self.of(novel, |it| it.score))?;
            let [_, baselines @ ..] =
                self.rivals(novel).map(|(_, [normal, novel])| auroc(&normal, &novel));
            Ok(Row { kind: kind.into(), figures, baselines })
        };
        let named = |truth| {
            if let &Truth::Novel(Some(ref kind)) = truth { Some((kind, truth)) } else { None }
        };
        let kinds: BTreeMap<_, _> = self.truths.iter().filter_map(named).collect();
        let kinds = kinds.into_iter().take(KINDS).map(|(kind, truth)| row(kind, &|it| it == truth));
        kinds.chain([row("all novel", &is_novel)]).collect()
    }

    fn charts(&self, with_truth: bool, threshold: f32) -> Vec<Chart> {
        let known = ("known frames, held out from training", self.detector.calibration().scores());
        if !with_truth {
            let scores = self.of(|_| true, |frame| frame.score.score);
            return vec![
                charts::histograms(&[known, ("these frames", &scores)], threshold).wide(320.0),
            ];
        }
        let rivals = self.rivals(&is_novel);
        let [normal, novel] = &rivals[0].1;
        let scores =
            charts::histograms(&[("normal", normal), ("novel", novel)], threshold).wide(320.0);
        [scores].into_iter().chain(charts::curves(&rivals)).collect()
    }

    fn groups(&self) -> Vec<&str> {
        let name = |truth| match truth {
            &Truth::Novel(Some(ref kind)) => kind.as_str(),
            Truth::Novel(None) => "novel",
            Truth::Normal | Truth::Unknown => "normal",
        };
        match self.truths.len() {
            _ if self.truths.contains(&Truth::Unknown) => vec!["passed", "flagged"],
            ..=GROUPS => self.truths.iter().map(name).collect(),
            _ => self.truths[..GROUPS - 1].iter().map(name).chain(["other kinds"]).collect(),
        }
    }

    /// Those of the videos with the most flagged frames.
    fn timelines(&self, threshold: f32) -> Vec<String> {
        let mut videos: Vec<_> =
            self.videos.iter().map(|(name, it)| (name, &self.frames[it.clone()])).collect();
        videos.sort_by_cached_key(|(_, frames)| {
            std::cmp::Reverse(frames.iter().filter(|it| it.score.novel).count())
        });
        videos
            .iter()
            .take(TIMELINES)
            .map(|(name, frames)| charts::timeline(name, frames, threshold).svg())
            .collect()
    }
}

fn is_normal(truth: &Truth) -> bool {
    *truth == Truth::Normal
}

fn is_novel(truth: &Truth) -> bool {
    matches!(truth, Truth::Novel(_))
}
