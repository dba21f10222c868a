//! Max-pooling and its inverse. No indices are stored: each direction searches the guide again.

use std::hint::select_unpredictable;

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
    let Convolution { input, output, .. } = *windows;
    let channels = input.channels;
    match direction {
        Pooling::Gather => {
            result.par_chunks_mut(output.width * channels).enumerate().for_each(|(row, result)| {
                let mut largest = vec![T::zero(); channels];
                for (window, result) in (row * output.width..).zip(result.chunks_mut(channels)) {
                    winners(windows, window, guide, &mut largest, result, |at| {
                        values[at..][..channels].iter().copied()
                    });
                }
            })
        }
        // Windows may overlap, so a frame is one task.
        Pooling::Scatter => {
            result.par_chunks_mut(input.frame_size()).enumerate().for_each(|(frame, result)| {
                let (mut largest, mut places) = (vec![T::zero(); channels], vec![0; channels]);
                result.fill(T::zero());
                for window in frame * output.frame_pixels()..(frame + 1) * output.frame_pixels() {
                    winners(windows, window, guide, &mut largest, &mut places, |at| {
                        at..at + channels
                    });
                    for (place, &value) in places.iter().zip(&values[window * channels..]) {
                        result[place - frame * input.frame_size()] += value;
                    }
                }
            })
        }
    }
}

/// Gives each channel the prize of the pixel where the guide is largest in a window. `prizes` has
/// those of the pixel that starts at some index. The first of equals wins, as in PyTorch.
fn winners<T: Real, P: Copy, I: Iterator<Item = P>>(
    windows: &Convolution,
    window: usize,
    guide: &[T],
    largest: &mut [T],
    won: &mut [P],
    prizes: impl Fn(usize) -> I,
) {
    let Convolution { filter, input, output } = *windows;
    let span = |axis: usize, at: usize| {
        let (start, padding) = (at * filter.stride[axis], filter.padding[axis]);
        start.saturating_sub(padding)
            ..(start + filter.kernel[axis] - padding).min(input.extent()[axis])
    };
    let (row, columns) = (window / output.width, span(1, window % output.width));
    let mut first = true;
    for y in span(0, row % output.height) {
        for x in columns.clone() {
            let at = ((row / output.height * input.height + y) * input.width + x) * input.channels;
            let rivals = guide[at..][..input.channels].iter().zip(prizes(at));
            for ((largest, won), (&rival, prize)) in largest.iter_mut().zip(&mut *won).zip(rivals) {
                let wins = first | (rival > *largest);
                *largest = select_unpredictable(wins, rival, *largest);
                *won = select_unpredictable(wins, prize, *won);
            }
            first = false;
        }
    }
}
