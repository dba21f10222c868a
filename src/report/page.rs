//! A report as one self-contained HTML page.

use std::collections::BTreeMap;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::gathering::Frame;
use super::top::Top;
use super::{Chart, Report, charts, gallery, verdict};
use crate::stats::auroc;
use crate::{Device, Figures, Reasons, Result, Truth};

/// The most of each that a page shows.
const KINDS: usize = 40;
const TIMELINES: usize = 12;
const GROUPS: usize = 8;

#[derive(Serialize)]
struct Row {
    kind: String,
    figures: Figures,
    why: String,
    /// The AUROC of brightness, and of mean colour.
    baselines: [f64; 2],
}

impl Report<'_> {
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
                let trivial = |row: &Row| row.baselines[0].max(row.baselines[1]);
                let kinds: Vec<_> =
                    kinds.iter().map(|it| (&*it.kind, &it.figures, trivial(it))).collect();
                verdict::of_figures(
                    &pooled.figures,
                    trivial(pooled),
                    summary.false_alarm_rate,
                    &kinds,
                )
            }
            None => {
                let rate = summary.false_alarm_rate;
                verdict::of_counts(flagged, self.frames.len(), rate, summary.calibration_scenes)
            }
        };
        let dots: Vec<_> = self.dots.iter().flat_map(Top::items).collect();
        let charts = self.charts(!rows.is_empty(), summary.threshold);
        let context = context! {
            style => include_str!("page.css"),
            verdict => Serde(verdict),
            frames => self.frames.len(),
            flagged,
            reasons => Serde(self.reasons(|_| true).ranked()),
            false_alarms => self.reasons(is_normal).to_string(),
            unreadable => self.unreadable,
            pixels => Serde(self.pixels),
            charts => Serde(Vec::from_iter(charts.iter().map(Chart::svg))),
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

    fn reasons(&self, wanted: impl Fn(&Truth) -> bool) -> Reasons {
        Reasons::of(&self.of(wanted, |frame| frame.score))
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
            Ok(Row { kind: kind.into(), figures, why: self.reasons(novel).to_string(), baselines })
        };
        let named = |truth| {
            if let &Truth::Novel(Some(ref kind)) = truth { Some((kind, truth)) } else { None }
        };
        let kinds: BTreeMap<_, _> = self.truths.iter().filter_map(named).collect();
        let kinds = kinds.into_iter().take(KINDS).map(|(kind, truth)| row(kind, &|it| it == truth));
        kinds.chain([row("all novel", &is_novel)]).collect()
    }

    fn charts(&self, with_truth: bool, threshold: f32) -> Vec<Chart> {
        let known = ("known frames, in calibration", self.detector.calibration().scores());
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

    /// The timelines of the videos with the most flagged frames.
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
