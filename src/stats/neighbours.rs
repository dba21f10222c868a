//! Novelty as the distance to the nearest known points.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::points::{Moments, map_rows, squared_distances};
use crate::error::within;
use crate::graph::{MAX_NEIGHBOURS, Tensor};
use crate::{Device, Result};

/// A bank of known points. A score is the mean Euclidean distance to the nearest few.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbours {
    pub(crate) bank: Array2<f32>,
    pub(crate) count: usize,
}

impl Neighbours {
    /// Keeps the points. A score averages over `count` of them, or over all if there are fewer.
    pub fn fit(points: ArrayView2<f32>, count: usize) -> Result<Self> {
        Self::check(count)?;
        Moments::of(points)?;
        Ok(Self { bank: points.to_owned(), count })
    }

    /// The score of each row.
    pub fn score(&self, device: &Device, points: ArrayView2<f32>) -> Result<Array1<f32>> {
        let sizes = [self.bank.ncols(), self.bank.nrows()];
        Ok(map_rows(device, points, sizes, |points| self.trace(points))?.remove_axis(Axis(1)))
    }

    /// Traces the score of each frame of `points`.
    pub fn trace<'t>(&self, points: Tensor<'t>) -> Tensor<'t> {
        squared_distances(points, &self.bank).mean_of_nearest(self.count.min(self.bank.nrows()))
    }

    pub(crate) fn check(count: usize) -> Result<()> {
        within("the number of neighbours", count, 1..=MAX_NEIGHBOURS)
    }
}
