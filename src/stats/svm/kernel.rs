//! The RBF kernel between the points of a set.

use ndarray::{Array1, ArrayView2};
use rayon::prelude::*;
use wide::f32x8;

/// The points that one loop works on side by side.
const LANES: usize = 32;
/// The multiply-adds that make it worth waking another thread.
const TASK: usize = 1 << 15;

/// Points that are centred and scaled by the root of gamma, so that `K(a, b) = exp(-|a - b|²)`.
pub(super) struct Points {
    count: usize,
    features: usize,
    /// `[group of LANES points][feature]`
    groups: Vec<[f32; LANES]>,
}

impl Points {
    pub fn new(points: ArrayView2<f32>, mean: &Array1<f32>, gamma: f32) -> Self {
        let value = |point, feature| (points[[point, feature]] - mean[feature]) * gamma.sqrt();
        Self::from_fn(points.nrows(), points.ncols(), value)
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        Self::from_fn(indices.len(), self.features, |point, feature| {
            self.get(indices[point], feature)
        })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn point(&self, index: usize) -> Vec<f32> {
        (0..self.features).map(|feature| self.get(index, feature)).collect()
    }

    /// The kernel between one of the points and each of them, with some padding after.
    pub fn row(&self, index: usize) -> Vec<f32> {
        let point = self.point(index);
        let groups = self.groups.par_chunks(self.features).with_min_len(self.groups_in_task());
        groups.map(|group| kernel(group, &point)).collect::<Vec<_>>().into_flattened()
    }

    /// For each point, `Σ weight · K(source, point)` over the weighted sources.
    pub fn weighted_sums(&self, sources: &[(Vec<f32>, f64)]) -> Vec<f64> {
        let sum_group = |group| {
            let mut sums = [0.0; LANES];
            for (source, weight) in sources {
                for (sum, value) in sums.iter_mut().zip(kernel(group, source)) {
                    *sum += weight * f64::from(value);
                }
            }
            sums
        };
        let mut sums = self
            .groups
            .par_chunks(self.features)
            .map(sum_group)
            .collect::<Vec<_>>()
            .into_flattened();
        sums.truncate(self.count);
        sums
    }

    fn from_fn(count: usize, features: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        let mut groups = vec![[0.0; LANES]; count.div_ceil(LANES) * features];
        for (point, feature) in ndarray::indices((count, features)) {
            groups[point / LANES * features + feature][point % LANES] = value(point, feature);
        }
        Self { count, features, groups }
    }

    fn get(&self, point: usize, feature: usize) -> f32 {
        self.groups[point / LANES * self.features + feature][point % LANES]
    }

    fn groups_in_task(&self) -> usize {
        TASK.div_ceil(LANES * self.features)
    }
}

fn kernel(group: &[[f32; LANES]], point: &[f32]) -> [f32; LANES] {
    let mut exponents = [f32x8::ZERO; LANES / 8];
    for (&lanes, &coordinate) in group.iter().zip(point) {
        let lanes: [f32x8; LANES / 8] = bytemuck::cast(lanes);
        for (exponent, lanes) in exponents.iter_mut().zip(lanes) {
            *exponent -= (lanes - coordinate) * (lanes - coordinate);
        }
    }
    bytemuck::cast(exponents.map(f32x8::exp))
}
