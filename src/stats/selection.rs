//! Spends a budget on the frames that are novel and unlike each other.

use std::collections::BinaryHeap;

use ndarray::{ArrayView1, ArrayView2, Zip};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Longer features are folded to this length, which keeps their distances to within a few percent.
pub(crate) const SKETCH: usize = 384;
/// The frames, far apart, that measure how large the pool is in feature space.
const LANDMARKS: usize = 8;
/// Frames nearer than this share of that size count in part as copies of each other.
const COPY_RADIUS: f32 = 0.25;

/// Frames to choose from. It keeps at most 1.5 KiB for each.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    scores: Vec<f32>,
    sketches: Vec<f32>,
}

impl Pool {
    /// Adds a frame's score and its features, which must be as long as the others'.
    pub fn push(&mut self, score: f32, features: &[f32]) {
        self.scores.push(score);
        self.sketches.extend(sketch(features, SKETCH));
    }

    /// The indices of up to `budget` frames, the most useful first.
    ///
    /// A frame's worth is the logarithm of how rare its score is in the pool. That is cut, down to
    /// zero for an exact copy, when it lies near a frame that has been chosen.
    pub fn choose(&self, budget: usize) -> Vec<usize> {
        let count = self.scores.len();
        let shape = (count, self.sketches.len() / count.max(1));
        let points = ArrayView2::from_shape(shape, &self.sketches).expect("the rows are whole");
        let mut ranked: Vec<_> = (0..count).collect();
        ranked.sort_by(|&a, &b| self.scores[b].total_cmp(&self.scores[a]));
        let Some(&highest) = ranked.first() else { return Vec::new() };
        let radius = COPY_RADIUS.powi(2) * squared_size(points, highest);

        // Usefulness only falls, so a frame is compared with new choices only when it comes up.
        let worth = |rank: usize| ((count + 1) as f32 / (rank + 1) as f32).ln();
        let entry = |rank, distinct: f32| ((worth(rank) * distinct).to_bits(), count - rank);
        let mut queue: BinaryHeap<_> = (0..count).map(|rank| entry(rank, 1.0)).collect();
        let (mut chosen, mut states) = (Vec::new(), vec![(1.0, 0); count]);
        while chosen.len() < budget
            && let Some((_, from_last)) = queue.pop()
        {
            let rank = count - from_last;
            let (distinct, compared) = &mut states[rank];
            if *compared == chosen.len() {
                chosen.push(ranked[rank]);
                continue;
            }
            for &other in &chosen[*compared..] {
                let share = squared_distance(points.row(ranked[rank]), points.row(other)) / radius;
                *distinct = share.powi(4).min(*distinct);
            }
            *compared = chosen.len();
            queue.push(entry(rank, *distinct));
        }
        chosen
    }
}

/// The mean squared distance between landmarks, each the farthest from those before it. Unlike a
/// variance, it does not shrink when one moment fills the pool.
fn squared_size(points: ArrayView2<f32>, first: usize) -> f32 {
    let (mut landmarks, mut gaps) = (vec![first], vec![f32::INFINITY; points.nrows()]);
    while landmarks.len() < LANDMARKS {
        let last = points.row(landmarks[landmarks.len() - 1]);
        Zip::from(&mut gaps)
            .and(points.rows())
            .for_each(|gap, it| *gap = gap.min(squared_distance(it, last)));
        landmarks.extend((0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b])));
    }
    let pairs = landmarks.iter().flat_map(|&a| landmarks.iter().map(move |&b| (a, b)));
    let sum: f32 = pairs.map(|(a, b)| squared_distance(points.row(a), points.row(b))).sum();
    (sum / (LANDMARKS * (LANDMARKS - 1)) as f32).max(f32::MIN_POSITIVE)
}

fn squared_distance(a: ArrayView1<f32>, b: ArrayView1<f32>) -> f32 {
    let gap = &a - &b;
    gap.dot(&gap)
}

/// Features as they are or, if they are long, added with scattered signs into scattered places: a
/// count sketch.
pub(crate) fn sketch(features: &[f32], length: usize) -> Vec<f32> {
    if features.len() <= length {
        return features.to_vec();
    }
    let (mut sketch, mut random) = (vec![0.0; length], ChaCha8Rng::seed_from_u64(0));
    for &value in features {
        let place = random.random_range(0..2 * length as u32) as usize;
        sketch[place / 2] += if place.is_multiple_of(2) { value } else { -value };
    }
    sketch
}
