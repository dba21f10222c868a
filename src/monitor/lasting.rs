//! Finds a camera fault that is too slight to flag a frame, but is there in scene after scene.

use super::samples::{Tile, mean, quantile};
use crate::detector::Judge;
use crate::pipeline::SignalKind;

/// A fault's signal counts for the fault only above both of these: standard deviations of the known
/// frames, and a share of a typical simulated fault. One drive differs from the next by less.
const LEAST_DEVIATIONS: f32 = 2.0;
const LEAST_SHARE: f32 = 0.25;
/// The most that one look counts for or against, in standard deviations.
const LARGEST_STEP: f32 = 1.0;
/// The evidence that makes a lasting fault, under which it ends, and the most that is kept.
const ENOUGH: f32 = 15.0;
const ENDED: f32 = 10.0;
const CEILING: f32 = 17.0;
/// The share of the running mean that one look replaces.
const MEAN_SHARE: f32 = 0.1;
/// The seconds between looks. Frames that are closer say the same.
const LOOK_SECONDS: f64 = 1.0;
/// The scene has changed if a quarter of its tiles have changed by this many levels.
const CHANGED_LEVELS: f32 = 1.0;

/// A CUSUM of each fault's signal, over looks at a changing scene.
#[derive(Clone)]
pub struct LastingFaults {
    faults: Vec<FaultEvidence>,
    /// The mean of each tile at the last look, and the seconds since.
    last_look: Vec<f32>,
    seconds: f64,
}

#[derive(Clone)]
struct FaultEvidence {
    name: &'static str,
    /// The index of the fault's margin, and the margin that counts neither way.
    signal: usize,
    neutral: f32,
    evidence: f32,
    /// A running mean of the excess over that margin, which chooses among several lasting faults.
    excess: f32,
    is_lasting: bool,
}

impl LastingFaults {
    pub fn new(judge: &Judge) -> Self {
        // A lower false-alarm rate asks as much more of a lasting fault as of a frame.
        let caution = (judge.threshold() - judge.usual_threshold()).max(0.0);
        let signals = judge.signals.iter().zip(&judge.scales).enumerate();
        let faults = signals.filter(|(_, (signal, _))| signal.kind == SignalKind::Fault);
        let faults = faults.map(|(index, (signal, [_, spread]))| FaultEvidence {
            name: signal.name,
            signal: index,
            neutral: LEAST_DEVIATIONS.max(LEAST_SHARE / spread) - signal.handicap + caution,
            evidence: 0.0,
            excess: 0.0,
            is_lasting: false,
        });
        Self { faults: faults.collect(), last_look: Vec::new(), seconds: 0.0 }
    }

    /// Takes a frame that came `step` seconds after the last. Returns the name of any lasting fault.
    pub fn add(&mut self, margins: &[f32], tiles: &[Tile], step: f64) -> Option<&'static str> {
        self.seconds += step;
        // The margin absorbs rounding in a sum of steps.
        if self.seconds >= LOOK_SECONDS - 1e-6 {
            let look = Vec::from_iter(tiles.iter().map(|tile| mean(tile)));
            let changes = Vec::from_iter(
                look.iter().zip(&self.last_look).map(|(now, then)| (now - then).abs()),
            );
            // A vehicle that stands sees one scene, and whatever is odd about it would add up.
            let has_changed = changes.is_empty() || quantile(changes, 0.75) >= CHANGED_LEVELS;
            for fault in &mut self.faults {
                let excess = margins[fault.signal] - fault.neutral;
                let gain = excess.clamp(-LARGEST_STEP, LARGEST_STEP);
                fault.excess += MEAN_SHARE * (excess - fault.excess);
                // A lens is usually cleaned while the vehicle stands.
                if has_changed || gain < 0.0 {
                    fault.evidence = (fault.evidence + gain).clamp(0.0, CEILING);
                    fault.is_lasting =
                        fault.evidence >= if fault.is_lasting { ENDED } else { ENOUGH };
                }
            }
            (self.last_look, self.seconds) = (look, 0.0);
        }
        let lasting = self.faults.iter().filter(|fault| fault.is_lasting);
        lasting.max_by(|a, b| a.excess.total_cmp(&b.excess)).map(|fault| fault.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::Signal;

    fn of_spread(spread: f32) -> LastingFaults {
        let soiled = Signal::new("soiled", SignalKind::Fault).with_handicap(0.5);
        LastingFaults::new(&Judge::of_normal(&[Signal::UNFAMILIAR, soiled], spread))
    }

    /// The second in which the verdict changes, at ten frames a second, if it does within two minutes.
    fn until_change(faults: &mut LastingFaults, deviations: f32, moves: bool) -> Option<u32> {
        let before = faults.faults[0].is_lasting;
        let changed = (1..1200u32).find(|&frame| {
            let tiles = [[if moves { frame as u8 } else { 0 }; 36]; 8];
            faults.add(&[9.0, deviations - 0.5], &tiles, 0.1).is_some() != before
        });
        changed.map(|frame| frame / 10)
    }

    #[test]
    fn a_slight_fault_adds_up_while_the_scene_changes_and_ends_soon_after_it_is_cleaned() {
        let mut faults = of_spread(0.15);
        assert_eq!(until_change(&mut faults, 1.9, true), None);
        assert_eq!(until_change(&mut faults, 2.5, false), None);
        assert!(matches!(until_change(&mut faults, 2.5, true), Some(28..=31)));
        assert_eq!(until_change(&mut faults, 2.5, false), None);
        assert!(matches!(until_change(&mut faults, 0.0, false), Some(5..=8)));
    }

    #[test]
    fn a_lower_false_alarm_rate_asks_for_a_stronger_fault() {
        let mut judge = Judge::of_normal(
            &[Signal::UNFAMILIAR, Signal::new("soiled", SignalKind::Fault).with_handicap(0.5)],
            0.15,
        );
        judge.false_alarm_rate = 0.002;
        assert_eq!(until_change(&mut LastingFaults::new(&judge), 2.5, true), None);
        assert!(until_change(&mut LastingFaults::new(&judge), 4.0, true).is_some());
    }

    #[test]
    fn a_shift_that_is_tiny_beside_a_simulated_fault_never_adds_up() {
        assert_eq!(until_change(&mut of_spread(0.03), 3.0, true), None);
    }
}
