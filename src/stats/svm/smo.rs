//! Sequential minimal optimisation of the one-class dual, in LIBSVM's scaling:
//!
//! ```text
//! minimise ½ αᵀKα   subject to   0 ≤ α ≤ 1   and   Σα = νn
//! ```
//!
//! Each step moves weight between the pair that second-order selection picks (Fan, Chen and Lin
//! 2005). At the optimum there is a ρ with `G ≥ ρ` where α < 1 and `G ≤ ρ` where α > 0, for the
//! gradient `G = Kα`.

use std::num::NonZeroUsize;
use std::rc::Rc;

use lru::LruCache;

use super::kernel::Points;

/// The memory for rows of the kernel matrix.
const CACHE_BYTES: usize = 200 << 20;
/// The steps between attempts to shrink the problem.
const SHRINK_INTERVAL: usize = 50;
/// Stands in for the curvature between equal points, which is zero.
const FLATTEST: f64 = 1e-12;

/// The weights α, and ρ.
pub(super) fn solve(points: Points, nu: f64) -> (Vec<f64>, f64) {
    let total = nu * points.count() as f64;
    // The points farthest from the mean start with the weight, since most of them will keep it.
    let length = |index| points.point(index).iter().map(|x| x * x).sum::<f32>();
    let mut outermost: Vec<_> = (0..points.count()).map(|index| (length(index), index)).collect();
    outermost.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut alphas, mut sources) = (vec![0.0; points.count()], Vec::new());
    for (rank, &(_, index)) in outermost.iter().take(total.ceil() as usize).enumerate() {
        alphas[index] = (total - rank as f64).min(1.0);
        sources.push((points.point(index), alphas[index]));
    }

    let gradients = points.weighted_sums(&sources);
    let mut problem = Problem { points, alphas, gradients };
    problem.optimize();
    let rho = problem.rho();
    (problem.alphas, rho)
}

struct Problem {
    points: Points,
    alphas: Vec<f64>,
    gradients: Vec<f64>,
}

/// The ends of the range that ρ must lie in. At the optimum they no longer cross.
struct Extremes {
    /// The point with the lowest gradient of those whose weight can rise.
    riser: usize,
    lowest: f64,
    /// The highest gradient of those whose weight can fall.
    highest: f64,
}

impl Problem {
    fn optimize(&mut self) {
        let rows = (CACHE_BYTES / (4 * self.alphas.len())).min(self.alphas.len());
        let mut cache = LruCache::new(NonZeroUsize::new(rows).unwrap_or(NonZeroUsize::MIN));
        for step in 1.. {
            let extremes = self.extremes();
            // LIBSVM's tolerance, tightened where ρ, and so the range of the scores, is small.
            if extremes.highest - extremes.lowest <= (1e-4 * extremes.highest).clamp(0.0, 1e-3) {
                return;
            }
            if step % SHRINK_INTERVAL == 0 {
                let (active, settled) = self.partition(&extremes);
                if settled.len() > active.len() / 2 {
                    cache.clear();
                    self.optimize_only(&active, &settled);
                    continue;
                }
            }
            let mut row =
                |index| cache.get_or_insert(index, || Rc::new(self.points.row(index))).clone();
            let riser_row = row(extremes.riser);
            let (faller, amount) = self.best_partner(&extremes, &riser_row);
            let faller_row = row(faller);
            self.transfer([extremes.riser, faller], [&riser_row, &faller_row], amount);
        }
    }

    fn extremes(&self) -> Extremes {
        let mut found = Extremes { riser: 0, lowest: f64::INFINITY, highest: f64::NEG_INFINITY };
        for (index, (&alpha, &gradient)) in self.alphas.iter().zip(&self.gradients).enumerate() {
            if gradient < found.lowest && alpha < 1.0 {
                (found.riser, found.lowest) = (index, gradient);
            }
            if alpha > 0.0 && gradient > found.highest {
                found.highest = gradient;
            }
        }
        found
    }

    /// The point whose weight, moved to the riser, lowers the objective most; and how much to move.
    fn best_partner(&self, extremes: &Extremes, riser_row: &[f32]) -> (usize, f64) {
        let (mut best, mut best_gain) = ((0, 0.0), 0.0);
        for (index, (&alpha, &gradient)) in self.alphas.iter().zip(&self.gradients).enumerate() {
            if alpha > 0.0 && gradient > extremes.lowest {
                let slope = gradient - extremes.lowest;
                let amount = slope / (2.0 - 2.0 * f64::from(riser_row[index])).max(FLATTEST);
                if slope * amount > best_gain {
                    (best, best_gain) = ((index, amount), slope * amount);
                }
            }
        }
        best
    }

    fn transfer(&mut self, [riser, faller]: [usize; 2], rows: [&[f32]; 2], amount: f64) {
        let room = 1.0 - self.alphas[riser];
        let amount = amount.min(room).min(self.alphas[faller]);
        self.alphas[riser] = if amount == room { 1.0 } else { self.alphas[riser] + amount };
        self.alphas[faller] -= amount;
        for (gradient, (&up, &down)) in self.gradients.iter_mut().zip(rows[0].iter().zip(rows[1])) {
            *gradient += amount * (f64::from(up) - f64::from(down));
        }
    }

    /// The points that may still move, and those held against a bound.
    fn partition(&self, extremes: &Extremes) -> (Vec<usize>, Vec<usize>) {
        (0..self.alphas.len()).partition(|&index| {
            let (alpha, gradient) = (self.alphas[index], self.gradients[index]);
            !(alpha == 0.0 && gradient > extremes.highest
                || alpha == 1.0 && gradient < extremes.lowest)
        })
    }

    /// Shrinking: solves for the active points alone, then brings the others' gradients up to
    /// date, so that the caller sees any of them that should move after all.
    fn optimize_only(&mut self, active: &[usize], settled: &[usize]) {
        let select = |values: &[f64]| active.iter().map(|&index| values[index]).collect();
        let mut part = Self {
            points: self.points.select(active),
            alphas: select(&self.alphas),
            gradients: select(&self.gradients),
        };
        part.optimize();

        let mut changes = Vec::new();
        for ((&index, alpha), gradient) in active.iter().zip(part.alphas).zip(part.gradients) {
            if alpha != self.alphas[index] {
                changes.push((self.points.point(index), alpha - self.alphas[index]));
            }
            (self.alphas[index], self.gradients[index]) = (alpha, gradient);
        }
        for (&index, change) in
            settled.iter().zip(self.points.select(settled).weighted_sums(&changes))
        {
            self.gradients[index] += change;
        }
    }

    /// The mean gradient of the free weights or, with none, the middle of ρ's range.
    fn rho(&self) -> f64 {
        let pairs = self.alphas.iter().zip(&self.gradients);
        let free: Vec<_> =
            pairs.filter(|&(&alpha, _)| 0.0 < alpha && alpha < 1.0).map(|it| it.1).collect();
        if !free.is_empty() {
            return free.iter().copied().sum::<f64>() / free.len() as f64;
        }
        // With ν = 1 no weight can rise, and the range has one end.
        let Extremes { lowest, highest, .. } = self.extremes();
        if lowest.is_finite() { (lowest + highest) / 2.0 } else { highest }
    }
}
