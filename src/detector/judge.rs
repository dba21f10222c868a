//! Turns the signals of every scorer in use into one score, one p-value and one reason.
//!
//! One signal is the score as it is. Several each become a robust z-score among the calibration
//! frames, less the signal's handicap, and the score is the largest of these margins. The calibration
//! frames' own scores then give the p-value, so the false-alarm rate covers all the signals together.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array2;
use serde::Serialize;

use crate::pipeline::{Signal, SignalKind};
use crate::stats::Calibration;
use crate::{Error, Result};

/// The standard normal distribution's 90th percentile.
const NORMAL_90TH: f32 = 1.281_552;
/// The most standard deviations that a signal's 97th percentile lies above its median. Without this, a
/// condition that a few of the known frames show would set the threshold for every other signal.
const FURTHEST_97TH: f32 = 2.5;
/// The share of known frames under the usual threshold. Scores must not depend on the rate that is chosen.
const USUAL_QUANTILE: f32 = 0.95;
/// The z-score from which a condition explains a camera fault away. Faults alone seldom move one so far.
const PLAIN_CONDITION: f32 = 5.0;
/// The rise of a fault that no condition explains. Night stays under it, and a covered lens does not.
const SEVERE_FAULT: f32 = 1.5;

/// The verdict on one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// Higher is more novel.
    pub score: f32,
    /// How often a known frame scores at least this high.
    pub p_value: f64,
    /// Whether the p-value is at most the detector's false-alarm rate.
    pub novel: bool,
    /// For a novel frame, the name of the signal that stands out most.
    pub why: Option<&'static str>,
}

/// One scorer's signals on some of the calibration frames.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Signals {
    /// The frames' numbers, in rising order.
    pub frames: Vec<u32>,
    /// A row for each of those frames.
    pub values: Array2<f32>,
    /// What each column stands for.
    pub columns: Vec<Signal>,
}

#[derive(Clone, Debug)]
pub(crate) struct Judge {
    /// What each signal stands for.
    pub signals: Vec<Signal>,
    /// Each signal's median and spread.
    pub scales: Vec<[f32; 2]>,
    pub calibration: Calibration,
    /// The number of distinct scenes among the calibration frames.
    pub scenes: usize,
    pub false_alarm_rate: f64,
}

impl Judge {
    /// Takes the signals of each scorer in use, and the scene of each calibration frame.
    pub fn new(signals: &[&Signals], scene_of: &[u32], false_alarm_rate: f64) -> Result<Self> {
        let columns: Vec<_> = signals.iter().flat_map(|it| it.values.columns()).collect();
        let scales = match &columns[..] {
            [_] => vec![[0.0, 1.0]],
            _ => columns.iter().map(|column| scale_of(column.to_vec())).collect(),
        };
        let mut judge = Self {
            signals: signals.iter().flat_map(|it| &it.columns).copied().collect(),
            scales,
            calibration: Calibration::new(Vec::new()),
            scenes: 0,
            false_alarm_rate,
        };
        let margins = judge.margins_of_frames(signals);
        judge.scenes =
            BTreeSet::from_iter(margins.keys().map(|&frame| scene_of.get(frame as usize))).len();
        let scores = margins.values().map(|margins| highest(margins)).collect();
        judge.calibration = Calibration::of_scenes(scores, judge.scenes);
        judge.calibration.require_rate(false_alarm_rate)?;
        judge.keep_least_rises();
        Ok(judge)
    }

    /// Raises the handicap of each signal that would flag a frame before it has risen far enough. The
    /// calibration scores stay as they were, so this can only lower the false alarms.
    fn keep_least_rises(&mut self) {
        let usual_threshold = self.usual_threshold();
        for (signal, [_, spread]) in
            self.signals.iter_mut().zip(&self.scales).filter(|it| it.0.least_rise > 0.0)
        {
            signal.handicap = signal.handicap.max(signal.least_rise / spread - usual_threshold);
        }
    }

    /// The margins of each frame that all these scorers have signals for.
    pub fn margins_of_frames(&self, signals: &[&Signals]) -> BTreeMap<u32, Vec<f32>> {
        let margins = |&frame: &u32| {
            let rows =
                signals.iter().map(|it| Some(it.values.row(it.frames.binary_search(&frame).ok()?)));
            let values: Vec<_> =
                rows.collect::<Option<Vec<_>>>()?.into_iter().flatten().copied().collect();
            Some((frame, self.margins(&values)))
        };
        signals.first().into_iter().flat_map(|first| &first.frames).filter_map(margins).collect()
    }

    /// Each of a frame's signals on the scale of the score.
    pub fn margins(&self, values: &[f32]) -> Vec<f32> {
        let margin = |((value, [median, spread]), signal): ((&f32, &[f32; 2]), &Signal)| {
            ((value - median) / spread - signal.handicap).clamp(f32::MIN, f32::MAX)
        };
        values.iter().zip(&self.scales).zip(&self.signals).map(margin).collect()
    }

    pub fn is_novel(&self, score: f32) -> bool {
        self.calibration.p_value(score) <= self.false_alarm_rate
    }

    /// The score above which a frame is novel.
    pub fn threshold(&self) -> f32 {
        self.calibration.threshold(self.false_alarm_rate).expect("a judge has enough frames")
    }

    /// The threshold at the usual false-alarm rate, whatever the judge's own.
    pub fn usual_threshold(&self) -> f32 {
        let scores = self.calibration.scores();
        scores[(USUAL_QUANTILE * scores.len() as f32) as usize]
    }

    /// The verdict on a frame with these margins.
    pub fn verdict(&self, margins: &[f32]) -> Score {
        let score = highest(margins);
        let novel = self.is_novel(score);
        Score {
            score,
            p_value: self.calibration.p_value(score),
            novel,
            why: novel.then(|| self.why(margins)),
        }
    }

    /// The name of the signal that says most about a frame.
    ///
    /// Among the signals that would each flag it, the user's own come first. Next comes a condition that
    /// is plain to see, since night is also dark and a tunnel also yellow. `unfamiliar` comes last. The
    /// highest z-score decides the rest.
    pub fn why(&self, margins: &[f32]) -> &'static str {
        let is_severe = |((signal, margin), [_, spread]): ((&Signal, &f32), &[f32; 2])| {
            signal.kind == SignalKind::Fault && (margin + signal.handicap) * spread > SEVERE_FAULT
        };
        let sees_scene = !self.signals.iter().zip(margins).zip(&self.scales).any(is_severe);
        let ranked = |(signal, &margin): (&Signal, &f32)| {
            let deviations = margin + signal.handicap;
            let rank = match signal.kind {
                _ if !self.is_novel(margin) => return (0, margin, signal.name),
                SignalKind::Unfamiliar => 1,
                SignalKind::Condition if sees_scene && deviations > PLAIN_CONDITION => 3,
                SignalKind::Watched => 4,
                _ => 2,
            };
            (rank, deviations, signal.name)
        };
        let ranked = self.signals.iter().zip(margins).map(ranked);
        let best = ranked.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        best.map_or(Signal::UNFAMILIAR.name, |(_, _, name)| name)
    }
}

fn highest(margins: &[f32]) -> f32 {
    margins.iter().copied().fold(f32::MIN, f32::max)
}

/// The median, and a standard deviation from the upper tail, which is the one that raises alarms.
pub(crate) fn scale_of(mut values: Vec<f32>) -> [f32; 2] {
    values.sort_by(f32::total_cmp);
    let [median, high, higher] = [0.5, 0.9, 0.97]
        .map(|share| values.get((share * values.len() as f32) as usize).copied().unwrap_or(0.0));
    let spread = ((high - median) / NORMAL_90TH).max((higher - median) / FURTHEST_97TH);
    [median, spread.max(1e-6 * median.abs()).max(1e-20)]
}

pub(crate) fn require_finite(signals: &[f32]) -> Result<()> {
    let Some(score) = signals.iter().find(|signal| !signal.is_finite()) else { return Ok(()) };
    Err(Error::invalid(
        format!("the network gave a score of {score}"),
        "check the GPU's driver, or train again after you lower the learning rate",
    ))
}

#[cfg(test)]
impl Judge {
    /// A judge of signals that each have a median of zero and this `spread` among the known frames.
    pub fn of_normal(columns: &[Signal], spread: f32) -> Self {
        use rand::{RngExt, SeedableRng};

        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let normal = || spread * random.sample::<f32, _>(rand_distr::StandardNormal);
        let values = Array2::from_shape_simple_fn((20_000, columns.len()), normal);
        let signals = Signals { frames: (0..20_000).collect(), values, columns: columns.into() };
        Self::new(&[&signals], &signals.frames, 0.05).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handicap_leaves_the_false_alarms_to_the_other_signals() {
        let signals = [("often", 0.0), ("seldom", 2.0)].map(|(name, handicap)| {
            Signal::new(name, SignalKind::Condition).with_handicap(handicap)
        });
        let judge = Judge::of_normal(&signals, 1.0);
        let why = |values: [f32; 2]| judge.verdict(&judge.margins(&values)).why;
        assert_eq!(
            [[1.8, 0.0], [0.0, 3.4], [1.0, 3.9]].map(why),
            [Some("often"), None, Some("seldom")]
        );
    }

    #[test]
    fn a_signal_that_hardly_varies_flags_nothing_under_its_least_rise() {
        let signals =
            [Signal::UNFAMILIAR, Signal::new("slight", SignalKind::Fault).with_least_rise(0.2)];
        for (spread, flagged) in [(0.01, [false, true, true]), (0.15, [false, false, true])] {
            let judge = Judge::of_normal(&signals, spread);
            assert_eq!(
                [0.19, 0.21, 0.4].map(|it| judge.verdict(&judge.margins(&[0.0, it])).novel),
                flagged
            );
        }
    }

    #[test]
    fn a_condition_in_a_twentieth_of_the_known_frames_is_not_far_out() {
        let values =
            (0..1000).map(|frame| if frame % 20 == 0 { 50.0 } else { (frame as f32).sin() });
        let [median, spread] = scale_of(values.collect());
        assert!((50.0 - median) / spread < 3.0);
    }

    #[test]
    fn what_is_watched_for_names_a_frame_first_then_a_plain_condition_and_unfamiliar_last() {
        let kinds = [
            ("rain", SignalKind::Condition),
            ("blurred", SignalKind::Fault),
            ("own", SignalKind::Watched),
        ];
        let [rain, blurred, own] = kinds.map(|(name, kind)| Signal::new(name, kind));
        let judge = Judge::of_normal(&[Signal::UNFAMILIAR, rain, blurred, own], 0.1);
        let margins = [
            [9.0, 1.0, 1.0, 1.0],
            [9.0, 4.0, 3.0, 1.0],
            [9.0, 4.0, 5.0, 1.0],
            [9.0, 6.0, 12.0, 1.0],
            [9.0, 6.0, 20.0, 1.0],
            [9.0, 8.0, 8.0, 3.0],
        ];
        assert_eq!(
            margins.map(|it| judge.why(&it)),
            ["unfamiliar", "rain", "blurred", "rain", "blurred", "own"]
        );
    }
}
