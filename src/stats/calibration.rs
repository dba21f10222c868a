//! Turns a score into a p-value, by its rank among known frames that nothing was fitted on.

use crate::{Error, Result};

/// The scores of known frames that nothing was fitted on.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    ascending: Vec<f32>,
    /// The frames that one scene has on average, rounded down.
    copies: usize,
}

impl Calibration {
    /// Takes the scores in any order.
    pub fn new(scores: Vec<f32>) -> Self {
        let scenes = scores.len();
        Self::of_scenes(scores, scenes)
    }

    /// Takes the scores of frames that show only this many distinct scenes.
    ///
    /// In a p-value, a new frame then counts for as many frames as a scene has, and not for one.
    pub fn of_scenes(mut scores: Vec<f32>, scenes: usize) -> Self {
        scores.sort_by(f32::total_cmp);
        Self { copies: (scores.len() / scenes.max(1)).max(1), ascending: scores }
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

    /// Fails unless there is a threshold for this rate.
    pub(crate) fn require_rate(&self, false_alarm_rate: f64) -> Result<()> {
        self.threshold(false_alarm_rate).map(drop).ok_or_else(|| {
            let scenes = self.ascending.len() / self.copies;
            let problem =
                format!("{scenes} distinct frames cannot calibrate a rate of {false_alarm_rate}");
            Error::invalid(problem, "calibrate on more, or raise the rate")
        })
    }

    /// The p-value of a score that is above the `lower` lowest, and no others.
    pub(crate) fn p_value_above(&self, lower: usize) -> f64 {
        (self.copies + self.ascending.len() - lower) as f64
            / (self.copies + self.ascending.len()) as f64
    }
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
    fn near_copies_count_as_one_scene() {
        let copies = Calibration::of_scenes([1.0, 2.0, 3.0].repeat(5), 3);
        let single = Calibration::new(vec![1.0, 2.0, 3.0]);
        assert!([0.0, 2.5, 9.0].iter().all(|&it| copies.p_value(it) == single.p_value(it)));
    }
}
