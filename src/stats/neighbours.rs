//! Novelty as the distance to the nearest known points.

use ndarray::{ArcArray2, Array1, ArrayView2, Axis, s};

use super::points::{Moments, map_rows, squared_lengths};
use crate::error::within;
use crate::graph::{Activation, Filter, Shape, Smallest, Tensor};
use crate::{Device, Result};

/// The most values in one tile of the bank, and in the distances to it.
const TILE_VALUES: usize = 1 << 22;

/// A bank of known points. A score is the mean Euclidean distance to the nearest few.
///
/// The bank is searched a tile at a time, so the distances to all of it never exist at once.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbours {
    pub(crate) bank: ArcArray2<f32>,
    pub(crate) count: usize,
}

/// The nearest points of a bank, along the channels, the nearest first.
#[derive(Clone, Copy)]
pub struct Nearest<'t> {
    /// How far each is.
    pub distances: Tensor<'t>,
    /// Each neighbour's row in the bank.
    pub rows: Tensor<'t>,
}

impl Neighbours {
    /// The most neighbours that a score averages.
    pub const MAX: usize = 32;

    /// Keeps the points. A score averages over `count` of them, or over all if there are fewer.
    pub fn fit(points: ArrayView2<f32>, count: usize) -> Result<Self> {
        Self::check(count)?;
        Moments::of(points)?;
        Ok(Self { bank: points.to_shared(), count })
    }

    /// The score of each row.
    pub fn score(&self, device: &Device, points: ArrayView2<f32>) -> Result<Array1<f32>> {
        Ok(map_rows(device, points, self.sizes(), |points| self.trace(points))?
            .remove_axis(Axis(1)))
    }

    /// The score of each point of the bank, among the others.
    pub fn score_own(&self, device: &Device) -> Result<Array1<f32>> {
        let distances = map_rows(device, self.bank.view(), self.sizes(), |points| {
            self.search(points, points.shape(), self.count + 1).distances
        })?;
        let others = distances.slice(s![.., 1..]).mean_axis(Axis(1));
        Ok(others.unwrap_or_else(|| Array1::zeros(1)))
    }

    /// Traces the score of each frame of `points`.
    pub fn trace<'t>(&self, points: Tensor<'t>) -> Tensor<'t> {
        self.trace_nearest(points).distances.mean_of_channels()
    }

    /// Traces the neighbours of each frame of `points`.
    pub fn trace_nearest<'t>(&self, points: Tensor<'t>) -> Nearest<'t> {
        self.search(points, points.shape(), self.count)
    }

    /// Traces the score of each pixel of `points`.
    pub fn trace_pixels<'t>(&self, points: Tensor<'t>) -> Tensor<'t> {
        let pixel = Shape::vector(points.shape().channels);
        self.search(points, pixel, self.count).distances.mean_of_channels()
    }

    pub(crate) fn check(count: usize) -> Result<()> {
        within("the number of neighbours", count, 1..=Self::MAX)
    }

    fn sizes(&self) -> [usize; 2] {
        [self.bank.ncols(), self.bank.nrows().min(TILE_VALUES.isqrt())]
    }

    /// Each point has the height, width and channels of `point`.
    ///
    /// `|b|² - 2 x·b` orders the bank as the distance does, so `|x|²` is added only to the winners.
    /// Both sides are centred first, to keep their precision.
    fn search<'t>(&self, points: Tensor<'t>, point: Shape, count: usize) -> Nearest<'t> {
        let (trace, filter) = (points.trace(), Filter::covering(point.extent()));
        let rows_of = |batch| Shape { batch, ..point };
        let mean = self.bank.mean_axis(Axis(0)).expect("a bank has points");
        let centred = points.add_bias(trace.data(rows_of(1), mean.iter().map(|mean| -mean)));
        let ones = trace.constant(rows_of(count.min(self.bank.nrows())), 1.0);
        let lengths = (centred * centred).convolve(ones, filter);

        let tile_rows = TILE_VALUES / point.frame_size().max(lengths.shape().pixels()).max(1);
        let mut nearest = Smallest::new(trace, lengths.shape());
        for tile in self.bank.axis_chunks_iter(Axis(0), tile_rows.max(1)) {
            let tile = &tile - &mean;
            let weights = trace.data(rows_of(tile.nrows()), tile.iter().map(|value| -2.0 * value));
            nearest = nearest
                .search(centred.convolve(weights, filter).add_bias(squared_lengths(trace, &tile)));
        }
        Nearest {
            distances: (nearest.values + lengths).activate(Activation::Root),
            rows: nearest.indices,
        }
    }
}
