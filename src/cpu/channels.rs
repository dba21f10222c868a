//! Loops over tensors that are seen as pixels of some number of channels.

use std::ops::Range;

use ndarray::azip;
use rayon::prelude::*;

use super::Real;
use super::pointwise::Epilogue;

/// The pixels that one thread sums before the total goes on in `f64`.
const BLOCK: usize = 128;

/// Sums over the pixels of a tensor of `size` values. `add` adds one pixel, given where it lies.
pub fn channel_sums<T: Real>(
    size: usize,
    sums: &mut [T],
    add: impl Fn(Range<usize>, &mut [T]) + Sync,
) {
    let channels = sums.len();
    let block_sums = |block: usize| {
        let mut sums = vec![T::zero(); channels];
        for pixel in block * BLOCK..((block + 1) * BLOCK).min(size / channels) {
            add(pixel * channels..(pixel + 1) * channels, &mut sums);
        }
        sums
    };
    let blocks = 0..(size / channels).div_ceil(BLOCK);
    let blocks: Vec<_> = blocks.into_par_iter().map(block_sums).collect();
    for (channel, sum) in sums.iter_mut().enumerate() {
        *sum = T::of(blocks.iter().map(|block| block[channel].wide()).sum());
    }
}

/// Writes each pixel of `output`, given where it lies.
pub fn for_each_pixel<T: Real>(
    output: &mut [T],
    channels: usize,
    epilogue: &Epilogue<T>,
    write: impl Fn(Range<usize>, &mut [T]) + Sync,
) {
    epilogue.fill(output, channels, |start, values| {
        for (pixel, at) in values.chunks_mut(channels).zip((start..).step_by(channels)) {
            write(at..at + channels, pixel);
        }
    });
}

/// The sum of each channel.
pub fn sum<T: Real>(x: &[T], sums: &mut [T]) {
    channel_sums(x.len(), sums, |at, sums| azip!((sum in sums, &x in &x[at]) *sum += x));
}
