//! Turns a score into a p-value, by its rank among known frames that nothing was fitted on.

use std::ops::Range;

use crate::{Error, Result};

/// The scores of held-out known frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    ascending: Vec<f32>,
}

impl Calibration {
    /// Takes the scores in any order.
    pub fn new(mut scores: Vec<f32>) -> Self {
        scores.sort_by(f32::total_cmp);
        Self { ascending: scores }
    }

    /// The fewest scores with which a p-value can be as low as `false_alarm_rate`.
    pub fn frames_needed(false_alarm_rate: f64) -> usize {
        ((1.0 / false_alarm_rate).ceil() as usize).saturating_sub(1).max(1)
    }

    /// The scores, lowest first.
    pub fn scores(&self) -> &[f32] {
        &self.ascending
    }

    /// How often a known frame scores at least this high: `(1 + those that did) / (1 + all)`.
    ///
    /// A NaN counts as higher than any.
    pub fn p_value(&self, score: f32) -> f64 {
        let lower = self.ascending.partition_point(|&known| known < score || score.is_nan());
        self.p_value_above(lower)
    }

    /// The score above which a p-value is at most `false_alarm_rate`, if there is one.
    pub fn threshold(&self, false_alarm_rate: f64) -> Option<f32> {
        let enough = |&(index, _): &(usize, _)| self.p_value_above(index + 1) <= false_alarm_rate;
        self.ascending.iter().enumerate().find(enough).map(|(_, &score)| score)
    }

    /// Fails unless it has a threshold for this rate.
    pub(crate) fn require_rate(&self, false_alarm_rate: f64) -> Result<()> {
        self.threshold(false_alarm_rate).map(drop).ok_or_else(|| {
            let frames = self.ascending.len();
            let problem = format!("{frames} frames cannot calibrate a rate of {false_alarm_rate}");
            Error::invalid(problem, "calibrate on more, or raise the rate")
        })
    }

    /// The p-value of a score that is above the `lower` lowest, and no others.
    fn p_value_above(&self, lower: usize) -> f64 {
        (1 + self.ascending.len() - lower) as f64 / (1 + self.ascending.len()) as f64
    }
}

/// Which of `frames` frames, in the order of their drives, to hold out for calibration.
///
/// Neighbouring frames are near copies, so a single held-out frame would look fitted. This takes a
/// fifth of the frames as ten runs, spread evenly. Where a fifth is less than `at_least` it takes
/// more, and where that would be over half it gives `None`. `seed` moves the runs.
pub fn hold_out(frames: usize, at_least: usize, seed: u64) -> Option<Vec<Range<usize>>> {
    const RUNS: usize = 10;
    let held = frames.div_ceil(5).max(at_least).max(2 * RUNS);
    if held > frames / 2 {
        return None;
    }
    // Steps of the golden ratio spread any few seeds evenly.
    let phase = (0.5 + f64::from(seed as u32) * 0.618_033_988_749_895).fract();
    let run = |index: usize| {
        let (before, through) = (held * index / RUNS, held * (index + 1) / RUNS);
        let fitted_before = ((frames - held) as f64 * (index as f64 + phase)) as usize / RUNS;
        fitted_before + before..fitted_before + through
    };
    Some((0..RUNS).map(run).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_p_value_counts_the_scores_at_least_as_high() {
        let calibration = Calibration::new(vec![3.0, 1.0, 2.0, 2.0]);
        let p_values = [0.5, 1.0, 2.0, 2.5, 3.0, 9.0, f32::NAN].map(|it| calibration.p_value(it));
        assert_eq!(p_values, [1.0, 1.0, 0.8, 0.4, 0.4, 0.2, 0.2]);
        let thresholds = [0.1, 0.2, 0.5, 0.9].map(|rate| calibration.threshold(rate));
        assert_eq!(thresholds, [None, Some(3.0), Some(2.0), Some(1.0)]);
    }

    #[test]
    fn the_frames_needed_are_just_enough_to_raise_an_alarm() {
        assert_eq!(Calibration::frames_needed(0.05), 19);
        for rate in [0.3, 0.1, 0.07, 0.05, 0.01, 0.003, 0.001] {
            let needed = Calibration::frames_needed(rate);
            assert!(Calibration::new(vec![0.0; needed]).p_value(1.0) <= rate);
            assert!(Calibration::new(vec![0.0; needed - 1]).p_value(1.0) > rate);
        }
    }

    #[test]
    fn a_fifth_is_held_out_as_ten_separate_runs() {
        assert_eq!(hold_out(39, 19, 0), None);
        assert_eq!(hold_out(150, 99, 0), None);
        assert_eq!(hold_out(1000, 19, 0).unwrap()[..2], [40..60, 140..160]);
        assert_eq!(hold_out(1000, 19, 1).unwrap()[..2], [9..29, 109..129]);
        for frames in 40..500 {
            let runs = hold_out(frames, 19, frames as u64).unwrap();
            assert_eq!(runs.len(), 10);
            assert_eq!(runs.iter().map(Range::len).sum::<usize>(), frames.div_ceil(5).max(20));
            assert!(runs.iter().all(|run| run.len() >= 2 && run.end <= frames));
            assert!(runs.windows(2).all(|pair| pair[0].end < pair[1].start));
        }
    }
}
