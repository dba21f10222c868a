//! Max-pooling and its inverse. No indices are stored: each direction searches the guide again.

use rayon::prelude::*;

use super::Real;
use super::pointwise::combine;
use crate::graph::{Convolution, Pooling};

pub fn pool<T: Real>(
    windows: &Convolution,
    direction: Pooling,
    values: &[T],
    guide: &[T],
    result: &mut [T],
) {
    let Convolution { input, output, .. } = *windows;
    if direction == Pooling::Gather && std::ptr::eq(values, guide) {
        return largest(windows, values, result);
    }
    let size = result.len() / input.batch;
    // Windows may overlap, so a frame is one task.
    result.par_chunks_mut(size).enumerate().for_each(|(frame, result)| {
        result.fill(T::zero());
        let mut pixels = Vec::new();
        for window in frame * output.frame_pixels()..(frame + 1) * output.frame_pixels() {
            pixels.clear();
            pixels.extend(pixels_of(windows, window));
            for channel in 0..input.channels {
                // The first of equals wins, as in PyTorch.
                let candidates = pixels.iter().map(|pixel| pixel + channel);
                let winner = candidates
                    .reduce(|best, next| if guide[next] > guide[best] { next } else { best });
                let (large, small) =
                    (winner.expect("no window is all padding"), window * input.channels + channel);
                let (from, to) =
                    if direction == Pooling::Gather { (large, small) } else { (small, large) };
                result[to - frame * size] += values[from];
            }
        }
    });
}

/// Plain max-pooling, which need not know where the winner is, and so vectorises.
fn largest<T: Real>(windows: &Convolution, x: &[T], y: &mut [T]) {
    y.par_chunks_mut(windows.input.channels).enumerate().for_each(|(window, y)| {
        let mut pixels = pixels_of(windows, window);
        y.copy_from_slice(&x[pixels.next().expect("no window is all padding")..][..y.len()]);
        pixels.for_each(|pixel| {
            combine(y, &x[pixel..], |best, next| if next > best { next } else { best })
        });
    });
}

/// Where each pixel of a window starts. Windows are numbered through the whole batch.
fn pixels_of(windows: &Convolution, window: usize) -> impl Iterator<Item = usize> {
    let Convolution { filter, input, output } = *windows;
    let span = |axis: usize, at: usize| {
        let (start, padding) = (at * filter.stride[axis], filter.padding[axis]);
        start.saturating_sub(padding)
            ..(start + filter.kernel[axis] - padding).min(input.extent()[axis])
    };
    let (row, columns) = (window / output.width, span(1, window % output.width));
    let rows = span(0, row % output.height).map(move |y| row / output.height * input.height + y);
    rows.flat_map(move |row| columns.clone().map(move |x| (row * input.width + x) * input.channels))
}
