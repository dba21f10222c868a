//! Notices a source that repeats one picture or a few, even under a clock and through an encoder.
//!
//! A live sensor never gives the same picture twice, however still its scene. So each frame is
//! compared with those of a second or two before, which an encoder's skipped blocks seldom span.

use std::collections::VecDeque;

use super::samples::{Grid, Tile, mean, quantile};

/// The longest cycle of identical frames that is noticed at once.
const CYCLE: usize = 8;
/// The ages of the frames that a frame is compared with, in seconds, and the most that are kept.
const AGES: [f64; 2] = [1.0, 2.4];
const MOST_KEPT: usize = 256;
/// The share of the tiles that a clock may take.
const CLOCK_SHARE: f32 = 0.1;
/// The mean change of a sample under which only an encoder is at work, and over which it is not.
const QUIET: f32 = 0.06;
const NOISY: f32 = 1.0;
/// The share of the tiles that may differ at all in a quiet frame. Faint noise touches more.
const TOUCHED_SHARE: f32 = 0.2;
/// The change of a tile's brightness that means motion. An encoder's key frame makes less.
const MOTION: f32 = 8.0;
/// The timeouts of quiet frames that raise an alarm, and the seconds of noisy ones that end it.
const QUIET_TIMEOUTS: f64 = 2.0;
const NOISY_SECONDS: f64 = 2.0 * AGES[1];

#[derive(Clone, Default)]
pub struct Freeze {
    fingerprints: VecDeque<u32>,
    /// Earlier frames, each with its time.
    earlier: VecDeque<(f64, Vec<Tile>)>,
    time: f64,
    /// The seconds of identical frames, of quiet ones and of noisy ones.
    repeated: f64,
    quiet: f64,
    noisy: f64,
    is_frozen: bool,
}

/// How a frame differs from an earlier one.
struct Change {
    /// The mean change of a sample, without the tiles that a clock may take.
    amount: f32,
    touched_share: f32,
    has_motion: bool,
}

impl Freeze {
    /// Takes a frame that came `step` seconds after the last. Returns whether the source is frozen.
    pub fn add(
        &mut self,
        fingerprint: u32,
        grid: &Grid,
        tiles: Vec<Tile>,
        step: f64,
        timeout: f64,
    ) -> bool {
        let is_repeat = self.fingerprints.contains(&fingerprint);
        self.fingerprints.truncate(CYCLE - 1);
        self.fingerprints.push_front(fingerprint);
        self.repeated = if is_repeat { self.repeated + step } else { 0.0 };

        self.time += step;
        let least_age = AGES[0].min(timeout);
        let old_enough = self.earlier.iter().rev().skip_while(|it| self.time - it.0 < least_age);
        let changes = old_enough.map(|(_, earlier)| Change::between(grid, &tiles, earlier));
        if let Some(change) = changes.min_by(|a, b| a.amount.total_cmp(&b.amount)) {
            let is_quiet = change.amount <= QUIET && change.touched_share <= TOUCHED_SHARE;
            self.quiet = if is_quiet { self.quiet + step } else { (self.quiet - step).max(0.0) };
            self.noisy = if change.amount > NOISY { self.noisy + step } else { 0.0 };
            if change.has_motion || self.noisy > NOISY_SECONDS {
                (self.is_frozen, self.quiet) = (false, 0.0);
            }
        }
        // A very fast source keeps only some of its frames.
        if self.earlier.len() < MOST_KEPT {
            self.earlier.push_back((self.time, tiles));
        }
        while self.earlier.len() > 2 && self.time - self.earlier[0].0 > AGES[1] {
            self.earlier.pop_front();
        }
        // The margin absorbs rounding in a sum of steps.
        self.is_frozen |= self.repeated.max(self.quiet / QUIET_TIMEOUTS) >= timeout - 1e-6;
        self.is_frozen
    }
}

impl Change {
    fn between(grid: &Grid, now: &[Tile], earlier: &[Tile]) -> Self {
        let pairs = now.iter().zip(earlier);
        let difference = |(a, b): (&Tile, &Tile)| {
            mean(&std::array::from_fn::<_, { size_of::<Tile>() }, _>(|it| a[it].abs_diff(b[it])))
        };
        let differences: Vec<_> = pairs.clone().map(difference).collect();
        let (count, limit) = (now.len() as f32, quantile(differences.clone(), 1.0 - CLOCK_SHARE));
        let moved =
            pairs.zip(grid.at_edge()).filter(|((a, b), _)| (mean(*a) - mean(*b)).abs() > MOTION);
        Self {
            amount: differences.iter().filter(|&&it| it <= limit).sum::<f32>() / count,
            touched_share: differences.iter().filter(|&&it| it > 0.0).count() as f32 / count,
            has_motion: moved.clone().any(|(_, at_edge)| !at_edge)
                || moved.count() as f32 > CLOCK_SHARE * count,
        }
    }
}
