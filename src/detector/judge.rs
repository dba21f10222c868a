//! Turns the signals of every scorer in use into one score, one p-value and one reason.
//!
//! One signal is the score as it is. Several each become a robust z-score among the calibration
//! frames, and the score is the largest. The calibration frames' own scores then give the p-value, so
//! the false-alarm rate covers all the signals together.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array2;
use serde::Serialize;

use crate::stats::Calibration;
use crate::{Error, Result};

/// The standard normal distribution's 90th percentile.
const NORMAL_90TH: f32 = 1.281_552;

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
}

#[derive(Clone, Debug)]
pub(crate) struct Judge {
    /// Each signal's median and spread.
    scales: Vec<[f32; 2]>,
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
        let mut judge =
            Self { scales, calibration: Calibration::new(Vec::new()), scenes: 0, false_alarm_rate };
        let scores = judge.scores(signals);
        judge.scenes =
            BTreeSet::from_iter(scores.keys().map(|&frame| scene_of.get(frame as usize))).len();
        judge.calibration = Calibration::of_scenes(scores.into_values().collect(), judge.scenes);
        judge.calibration.require_rate(false_alarm_rate).map(|()| judge)
    }

    /// The score of each frame that all these scorers have signals for.
    pub fn scores(&self, signals: &[&Signals]) -> BTreeMap<u32, f32> {
        let score = |&frame: &u32| {
            let rows =
                signals.iter().map(|it| Some(it.values.row(it.frames.binary_search(&frame).ok()?)));
            let values: Vec<_> =
                rows.collect::<Option<Vec<_>>>()?.into_iter().flatten().copied().collect();
            Some((frame, self.strongest(&values).1))
        };
        signals.first().into_iter().flat_map(|first| &first.frames).filter_map(score).collect()
    }

    pub fn is_novel(&self, score: f32) -> bool {
        self.calibration.p_value(score) <= self.false_alarm_rate
    }

    /// Takes a frame's signals, and their names.
    pub fn verdict(&self, signals: &[f32], names: &[&'static str]) -> Result<Score> {
        require_finite(signals)?;
        if signals.len() != self.scales.len() {
            return Err(Error::invalid(
                "the scorers give other signals than they were calibrated on",
                "train a new model",
            ));
        }
        let (strongest, score) = self.strongest(signals);
        let novel = self.is_novel(score);
        Ok(Score {
            score,
            p_value: self.calibration.p_value(score),
            novel,
            why: novel.then(|| names[strongest]),
        })
    }

    fn strongest(&self, signals: &[f32]) -> (usize, f32) {
        let scaled = signals
            .iter()
            .zip(&self.scales)
            .map(|(value, [median, spread])| (value - median) / spread);
        let strongest = scaled.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        (strongest.0, strongest.1.clamp(f32::MIN, f32::MAX))
    }
}

/// The median, and a standard deviation from the upper tail, which is the one that raises alarms.
pub(crate) fn scale_of(mut values: Vec<f32>) -> [f32; 2] {
    values.sort_by(f32::total_cmp);
    let [median, high] = [0.5, 0.9]
        .map(|share| values.get((share * values.len() as f32) as usize).copied().unwrap_or(0.0));
    [median, ((high - median) / NORMAL_90TH).max(1e-6 * median.abs()).max(1e-20)]
}

pub(crate) fn require_finite(signals: &[f32]) -> Result<()> {
    let Some(score) = signals.iter().find(|signal| !signal.is_finite()) else { return Ok(()) };
    Err(Error::invalid(
        format!("the network gave a score of {score}"),
        "check the GPU's driver, or train again after you lower the learning rate",
    ))
}
