//! Max-pooling and its inverse. No indices are stored: each direction searches the guide again.

use rayon::prelude::*;

use super::Real;
use crate::graph::{Convolution, Pooling};

pub fn pool<T: Real>(
    windows: &Convolution,
    direction: Pooling,
    values: &[T],
    guide: &[T],
    result: &mut [T],
) {
    let frames = windows.input.batch;
    let (value_size, guide_size, size) =
        (values.len() / frames, guide.len() / frames, result.len() / frames);
    let frames =
        (values.par_chunks(value_size), guide.par_chunks(guide_size), result.par_chunks_mut(size));
    frames.into_par_iter().for_each(|(values, guide, result)| match direction {
        Pooling::Gather => {
            for_each_winner(windows, guide, |small, large| result[small] = values[large])
        }
        Pooling::Scatter => {
            result.fill(T::zero());
            for_each_winner(windows, guide, |small, large| result[large] += values[small]);
        }
    });
}

/// Visits each value of one pooled frame, with the place of the guide's largest in its window.
/// The first of equals wins, as in PyTorch.
fn for_each_winner<T: Real>(
    windows: &Convolution,
    guide: &[T],
    mut visit: impl FnMut(usize, usize),
) {
    let Convolution { filter, input, output } = *windows;
    let span = |axis: usize, at: usize| {
        let (start, padding) = (at * filter.stride[axis], filter.padding[axis]);
        start.saturating_sub(padding)
            ..(start + filter.kernel[axis] - padding).min(input.extent()[axis])
    };
    let mut pixels = Vec::new();
    for window in 0..output.height * output.width {
        pixels.clear();
        for y in span(0, window / output.width) {
            pixels.extend(
                span(1, window % output.width).map(|x| (y * input.width + x) * input.channels),
            );
        }
        for channel in 0..input.channels {
            let candidates = pixels.iter().map(|pixel| pixel + channel);
            let winner =
                candidates.reduce(|best, next| if guide[next] > guide[best] { next } else { best });
            visit(window * input.channels + channel, winner.expect("no window is all padding"));
        }
    }
}
