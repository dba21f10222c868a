//! Heat maps: how they are traced, how they make a score, and the scale of their colours.

use crate::graph::{Filter, Shape, Smallest, Tensor};

/// A frame's `patches` score is the mean of this share of its map, the highest.
const PEAK_SHARE: f64 = 0.01;

/// Each cell as a weighted mean of the 3x3 around it. One stray cell fades, and an object stays.
pub(super) fn smoothed(map: Tensor, taps: [f32; 3]) -> Tensor {
    let (trace, shape) = (map.trace(), map.shape());
    let kernel =
        trace.data([1, 3, 3, 1], taps.iter().flat_map(|down| taps.map(|across| down * across)));
    let inside = |at: usize, length: usize| {
        taps[0] * f32::from(at > 0) + taps[1] + taps[2] * f32::from(at + 1 < length)
    };
    let share = |cell: usize| {
        (inside(cell / shape.width % shape.height, shape.height)
            * inside(cell % shape.width, shape.width))
        .recip()
    };
    map.convolve(kernel, Filter::square(3, 1, 1)) * trace.data(shape, (0..shape.size()).map(share))
}

/// The mean of each map's highest cells.
pub(super) fn peak(map: Tensor) -> Tensor {
    let cells =
        ((PEAK_SHARE * map.shape().frame_pixels() as f64).ceil() as usize).min(Smallest::MAX);
    let highest =
        Smallest::new(map.trace(), Shape { batch: map.shape().batch, ..Shape::vector(cells) });
    -1.0 * highest.search(-1.0 * map).values.mean_of_channels()
}

/// Collects the mean and the highest cell of each known frame's map.
#[derive(Default)]
pub(super) struct Levels([Vec<f32>; 2]);

impl Levels {
    pub fn add(&mut self, map: &[f32]) {
        self.0[0].push(map.iter().sum::<f32>() / map.len() as f32);
        self.0[1].push(map.iter().copied().fold(0.0, f32::max));
    }

    /// The values of the coldest and the hottest colour. A typical known frame is cold on average,
    /// and its highest cell lies a third of the way.
    pub fn scale(self) -> Option<[f32; 2]> {
        let [mean, highest] = self.0.map(|mut values| {
            values.sort_by(f32::total_cmp);
            values.get(values.len() / 2).copied()
        });
        Some([mean?, (3.0 * highest? - 2.0 * mean?).max(2.0 * f32::EPSILON + 1.25 * mean?)])
    }
}
