//! Measures how often a monitor raises false alarms on drives that it should know.

use std::collections::BTreeMap;

use super::evidence::Evidence;
use super::{Line, Monitor, USUAL_STEP, counted};

/// The longest patience that a monitor takes, in tenths of a second.
const MOST_TENTHS: u32 = 36_000;

/// Keeps the p-values of replayed drives, to count their alarms at any patience.
#[derive(Clone)]
pub struct AlarmCounter {
    evidence: Evidence,
    patience: f64,
    /// For each camera, the time and the p-value of each frame.
    cameras: BTreeMap<usize, Vec<[f64; 2]>>,
}

/// What an [`AlarmCounter`] finds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AlarmRate {
    /// The length of the drives.
    pub seconds: f64,
    /// The alarms for novelty in an hour of such driving, at the monitor's own patience.
    pub alarms_per_hour: f64,
    /// The least patience that gives no such alarm, in seconds and to a tenth, unless it is over an hour.
    pub least_patience: Option<f64>,
}

impl AlarmCounter {
    /// Starts with no frames, and with this monitor's calibration and patience.
    pub fn new(monitor: &Monitor) -> Self {
        Self {
            evidence: monitor.fresh.evidence.clone(),
            patience: monitor.patience,
            cameras: BTreeMap::new(),
        }
    }

    /// Takes the monitor's next line.
    pub fn add(&mut self, line: &Line) {
        self.cameras
            .entry(line.channel)
            .or_default()
            .extend(line.p_value.map(|p_value| [line.time, counted(p_value, line.lasting_fault)]));
    }

    /// The figures so far, once the drives have lasted a second.
    pub fn figures(&self) -> Option<AlarmRate> {
        let seconds = self
            .cameras
            .values()
            .map(|frames| steps(frames).map(|it| it[0]).sum())
            .reduce(f64::max);
        let seconds = seconds.filter(|&seconds| seconds >= 1.0)?;
        // A line's time is rounded to a millisecond, which the margin covers.
        let is_quiet = |tenths: u32| self.alarms(f64::from(tenths) / 10.0 - 0.002) == 0;
        let tenths: Vec<_> = (1..=MOST_TENTHS).collect();
        let least = tenths.get(tenths.partition_point(|&tenths| !is_quiet(tenths)));
        Some(AlarmRate {
            seconds,
            alarms_per_hour: 3600.0 * self.alarms(self.patience) as f64 / seconds,
            least_patience: least.map(|&tenths| f64::from(tenths) / 10.0),
        })
    }

    fn alarms(&self, patience: f64) -> usize {
        let of_camera = |frames: &Vec<_>| {
            let (mut evidence, mut was_raised) = (self.evidence.with_patience(patience), false);
            let is_raised = steps(frames).map(|[step, p_value]| evidence.add(p_value, step));
            is_raised
                .filter(|&is_raised| !std::mem::replace(&mut was_raised, is_raised) && is_raised)
                .count()
        };
        self.cameras.values().map(of_camera).sum()
    }
}

/// Each frame's time since the one before it, and its p-value.
fn steps(frames: &[[f64; 2]]) -> impl Iterator<Item = [f64; 2]> {
    let before = [f64::NAN].into_iter().chain(frames.iter().map(|frame| frame[0]));
    frames.iter().zip(before).map(|(&[time, p_value], before)| {
        [if time > before { time - before } else { USUAL_STEP }, p_value]
    })
}
