//! How well scores separate novel frames, the positives, from normal ones.
//!
//! A measure is NaN where it has no frames to count.

use serde::Serialize;

/// How many of (normal, novel) things have each distinct score, from the highest score down.
pub(super) struct Ranking(pub Vec<[f64; 2]>);

impl Ranking {
    fn new(normal: &[f32], novel: &[f32]) -> Self {
        let (normal, novel) = (normal.iter().map(|&it| (it, 0)), novel.iter().map(|&it| (it, 1)));
        let mut scores: Vec<_> = normal.chain(novel).collect();
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let count = |tied: &[(f32, usize)]| {
            [0, 1].map(|class| tied.iter().filter(|score| score.1 == class).count() as f64)
        };
        Self(scores.chunk_by(|a, b| a.0 == b.0).map(count).collect())
    }

    /// How many of (normal, novel) are flagged as the threshold falls past each score.
    fn flagged(&self) -> impl Iterator<Item = [f64; 2]> {
        self.0.iter().scan([0.0; 2], |sums, here| {
            *sums = [sums[0] + here[0], sums[1] + here[1]];
            Some(*sums)
        })
    }

    fn totals(&self) -> [f64; 2] {
        self.flagged().last().unwrap_or_default()
    }

    pub fn auroc(&self) -> f64 {
        let wins = self
            .0
            .iter()
            .zip(self.flagged())
            .map(|(here, flagged)| here[0] * (flagged[1] - here[1] / 2.0));
        wins.sum::<f64>() / self.totals().iter().product::<f64>()
    }

    pub fn average_precision(&self) -> f64 {
        let terms = self
            .0
            .iter()
            .zip(self.flagged())
            .map(|(here, [wrong, right])| here[1] * right / (wrong + right));
        terms.sum::<f64>() / self.totals()[1]
    }
}

/// The area under the ROC curve: how often a novel frame outscores a normal one, a tie being half.
pub fn auroc(normal: &[f32], novel: &[f32]) -> f64 {
    Ranking::new(normal, novel).auroc()
}

/// The shares of (normal, novel) frames that are flagged as the threshold falls past each score.
pub fn roc_curve(normal: &[f32], novel: &[f32]) -> Vec<(f64, f64)> {
    let shares =
        |[wrong, right]: [f64; 2]| (wrong / normal.len() as f64, right / novel.len() as f64);
    [(0.0, 0.0)].into_iter().chain(Ranking::new(normal, novel).flagged().map(shares)).collect()
}

/// The (recall, precision) as the threshold falls past each score.
pub fn precision_recall_curve(normal: &[f32], novel: &[f32]) -> Vec<(f64, f64)> {
    let shares = |[wrong, right]: [f64; 2]| (right / novel.len() as f64, right / (wrong + right));
    Ranking::new(normal, novel).flagged().map(shares).collect()
}

/// A 95% interval for an AUROC measured on this many independent normal and novel frames.
///
/// It holds the true values from which the measured one is within 1.96 standard errors, with
/// Hanley and McNeil's variance made symmetric in the two counts (Newcombe's score method).
/// Unlike a bootstrap, it keeps a width when the measured value is 1.
pub fn auroc_interval(auroc: f64, normal: usize, novel: usize) -> [f64; 2] {
    const Z: f64 = 1.959964;
    let (pairs, mean_count) = (normal as f64 * novel as f64, (normal + novel) as f64 / 2.0);
    let plausible = |truth: f64| {
        let sharing = (1.0 - truth) / (2.0 - truth) + truth / (1.0 + truth);
        let variance = truth * (1.0 - truth) * (1.0 + (mean_count - 1.0) * sharing) / pairs;
        (truth - auroc).powi(2) <= Z * Z * variance
    };
    [0.0, 1.0].map(|mut outside| {
        let mut inside = auroc;
        for _ in 0..50 {
            let middle = (inside + outside) / 2.0;
            *(if plausible(middle) { &mut inside } else { &mut outside }) = middle;
        }
        inside
    })
}

/// The precision at each novel frame's score, averaged, with no interpolation.
pub fn average_precision(normal: &[f32], novel: &[f32]) -> f64 {
    Ranking::new(normal, novel).average_precision()
}

/// The verdicts on frames whose truth is known. Novel is positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Confusion {
    /// Novel frames that were flagged.
    pub true_positives: usize,
    /// Novel frames that were missed.
    pub false_negatives: usize,
    /// Normal frames that were flagged.
    pub false_positives: usize,
    /// Normal frames that were passed.
    pub true_negatives: usize,
}

impl Confusion {
    /// The counts when every score above `threshold` is flagged.
    pub fn above(threshold: f32, normal: &[f32], novel: &[f32]) -> Self {
        let flagged = |scores: &[f32]| scores.iter().filter(|&&score| score > threshold).count();
        Self::of([flagged(normal), flagged(novel)], [normal.len(), novel.len()])
    }

    /// From the normal and the novel frames that were flagged, and those that there were.
    pub(crate) fn of(
        [false_positives, true_positives]: [usize; 2],
        [normal, novel]: [usize; 2],
    ) -> Self {
        let (true_negatives, false_negatives) = (normal - false_positives, novel - true_positives);
        Self { true_positives, false_negatives, false_positives, true_negatives }
    }

    /// The share of normal frames that were flagged.
    pub fn false_alarm_rate(&self) -> f64 {
        self.false_positives as f64 / (self.false_positives + self.true_negatives) as f64
    }

    /// The share of novel frames that were flagged.
    pub fn detection_rate(&self) -> f64 {
        self.true_positives as f64 / (self.true_positives + self.false_negatives) as f64
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn ties_count_as_half_and_share_one_precision() {
        let (normal, novel) = ([0.1, 0.4, 0.4, 0.7], [0.4, 0.8, 0.5]);
        assert_abs_diff_eq!(auroc(&normal, &novel), (2.0 + 4.0 + 3.0) / 12.0);
        assert_abs_diff_eq!(average_precision(&normal, &novel), (1.0 + 2.0 / 3.0 + 0.5) / 3.0);
        let third = 1.0 / 3.0;
        let curve =
            [(0.0, 0.0), (0.0, third), (0.25, third), (0.25, 2.0 * third), (0.75, 1.0), (1.0, 1.0)];
        assert_eq!(roc_curve(&normal, &novel), curve);
        assert_eq!(
            precision_recall_curve(&normal, &novel)[1..4],
            [(third, 0.5), (2.0 * third, 2.0 * third), (1.0, 0.5)]
        );
        assert_eq!(auroc(&[1.0; 5], &[1.0; 3]), 0.5);
        assert_eq!(average_precision(&[1.0; 5], &[1.0; 3]), 3.0 / 8.0);
    }

    #[test]
    fn a_perfect_result_on_few_frames_is_still_uncertain() {
        let [low, high] = auroc_interval(1.0, 10, 10);
        assert!((0.7..0.9).contains(&low) && high == 1.0, "{low} to {high}");
    }

    #[test]
    fn the_interval_covers_the_truth_about_95_times_in_100() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        // Unit normals that lie one apart have an AUROC of Phi(1 / sqrt(2)).
        let truth = 0.760_25;
        let mut draw = |count: usize, mean: f32| -> Vec<f32> {
            (0..count).map(|_| mean + random.sample::<f32, _>(StandardNormal)).collect()
        };
        let covers = |_: &usize| {
            let [low, high] = auroc_interval(auroc(&draw(120, 0.0), &draw(40, 1.0)), 120, 40);
            (low..=high).contains(&truth)
        };
        let covered = (0..2000).filter(covers).count();
        assert!((1870..=1950).contains(&covered), "{covered} of 2000");
    }
}
