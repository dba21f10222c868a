//! Heat maps: how they are smoothed, and how they make a score.

use ndarray::Array2;

use crate::data::Framing;
use crate::graph::{Filter, Shape, Smallest, Tensor};

/// A frame's `patches` score is the mean of this share of its map, the highest.
const PEAK_SHARE: f64 = 0.01;

/// Each cell as a weighted mean of the 3x3 around it. One stray cell fades, and an object stays.
///
/// Cells that the framing ignores count for nothing, and become zero.
pub(super) fn smoothed<'t>(map: Tensor<'t>, taps: [f32; 3], framing: &Framing) -> Tensor<'t> {
    let (trace, shape) = (map.trace(), map.shape());
    let grid = (shape.height, shape.width);
    let kept = framing.ignored_share().map(|_| framing.kept_cells(grid));
    let weights = taps.map(|down| taps.map(|across| down * across));
    let kernel = trace.data([1, 3, 3, 1], weights.into_iter().flatten());
    let each_frame =
        |cells: &Array2<f32>| trace.data(shape, cells.iter().copied().cycle().take(shape.size()));
    let counted = kept.as_ref().map_or(Array2::ones(grid), |kept| kept.mapv(f32::from));
    let shares = Array2::from_shape_fn(grid, |(y, x)| {
        let near = |row: usize, column: usize| {
            counted.get(((y + row).checked_sub(1)?, (x + column).checked_sub(1)?))
        };
        let total: f32 =
            (0..9).map(|it| weights[it / 3][it % 3] * near(it / 3, it % 3).unwrap_or(&0.0)).sum();
        if counted[(y, x)] > 0.0 { total.recip() } else { 0.0 }
    });
    let map = if kept.is_some() { map * each_frame(&counted) } else { map };
    map.convolve(kernel, Filter::square(3, 1, 1)) * each_frame(&shares)
}

/// The mean of each map's highest cells.
pub(super) fn peak(map: Tensor) -> Tensor {
    let cells =
        ((PEAK_SHARE * map.shape().frame_pixels() as f64).ceil() as usize).min(Smallest::MAX);
    let highest =
        Smallest::new(map.trace(), Shape { batch: map.shape().batch, ..Shape::vector(cells) });
    -1.0 * highest.search(-1.0 * map).values.mean_of_channels()
}
