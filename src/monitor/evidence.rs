//! A CUSUM of p-values over time, with hysteresis.

use crate::stats::Calibration;

/// The fewest frames that can raise an alarm, however far apart they are.
const FEWEST_FRAMES: f64 = 3.0;
/// A p-value this many times under the false-alarm rate counts in full.
const CLEARLY: f64 = 3.0;
/// Evidence stops growing at this many times what raises an alarm, so that one ends promptly.
const CEILING: f64 = 2.0;

/// Seconds of novelty, less the seconds of known frames since.
#[derive(Clone)]
pub struct Evidence {
    /// The p-value that counts neither way: halfway between a novel frame's highest and a known
    /// frame's lowest.
    neutral: f64,
    /// The p-value that counts in full.
    clear: f64,
    patience: f64,
    seconds: f64,
    alarm: bool,
}

impl Evidence {
    pub fn new(false_alarm_rate: f64, calibration: &Calibration, patience: f64) -> Self {
        let frames = calibration.scores().len();
        let p_values = (0..=frames).map(|lower| calibration.p_value_above(lower));
        let highest_novel = p_values.clone().find(|&it| it <= false_alarm_rate).unwrap_or(0.0);
        let lowest_known = p_values.rev().find(|&it| it > false_alarm_rate).unwrap_or(1.0);
        let clear = (false_alarm_rate / CLEARLY).max(calibration.p_value_above(frames));
        Self {
            neutral: (highest_novel + lowest_known) / 2.0,
            clear,
            patience,
            seconds: 0.0,
            alarm: false,
        }
    }

    /// A fresh count with another patience.
    pub fn with_patience(&self, patience: f64) -> Self {
        Self { patience, seconds: 0.0, alarm: false, ..*self }
    }

    /// Takes a frame that came `step` seconds after the last. Returns whether there is an alarm.
    pub fn add(&mut self, p_value: f64, step: f64) -> bool {
        let weight =
            ((self.neutral / p_value).ln() / (self.neutral / self.clear).ln()).clamp(-1.0, 1.0);
        let gain = weight * step.min(self.patience / FEWEST_FRAMES);
        self.seconds = (self.seconds + gain).clamp(0.0, CEILING * self.patience);
        // The margins absorb rounding in a sum of steps.
        self.alarm = self.seconds >= if self.alarm { 1e-6 } else { 1.0 - 1e-6 } * self.patience;
        self.alarm
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(frames: usize) -> Calibration {
        Calibration::new(vec![0.0; frames])
    }

    /// The seconds at this p-value until the alarm changes, if it does within a minute.
    fn until_change(evidence: &mut Evidence, p_value: f64, rate: f64) -> Option<f64> {
        let before = evidence.alarm;
        let frames =
            (1..(60.0 * rate) as u32).find(|_| evidence.add(p_value, 1.0 / rate) != before);
        frames.map(|frames| f64::from(frames) / rate)
    }

    #[test]
    fn an_alarm_takes_the_same_time_at_any_frame_rate_and_outlasts_a_gap() {
        for rate in [10.0, 30.0, 120.0] {
            let mut evidence = Evidence::new(0.05, &of(199), 0.5);
            assert_eq!(until_change(&mut evidence, 0.005, rate), Some(0.5));
            assert_eq!(until_change(&mut evidence, 0.005, rate), None);
            assert_eq!(until_change(&mut evidence, 0.9, rate), Some(1.0));
        }
    }

    #[test]
    fn only_novel_frames_count_and_two_are_never_enough() {
        for (frames, highest_novel, lowest_known) in [(199, 0.05, 0.055), (19, 0.05, 0.1)] {
            let mut evidence = Evidence::new(0.05, &of(frames), 0.5);
            assert_eq!(until_change(&mut evidence, lowest_known, 30.0), None);
            assert!(until_change(&mut evidence, highest_novel, 30.0).is_some());
        }
        assert_eq!(until_change(&mut Evidence::new(0.05, &of(199), 0.5), 0.005, 0.1), Some(30.0));
    }
}
