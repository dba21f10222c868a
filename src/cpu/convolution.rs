//! Convolution as matrix products over unfolded patches, a cache-sized band at a time.
//!
//! A patch is what the kernel covers at one output pixel, in the order of the weights' own
//! (row, column, channel). With one patch a row in `P`, and one output channel a row in `W`:
//! `Y = P Wᵀ`, `dP = dY W` and `dW = dYᵀ P`.

use std::ops::Range;

use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::Real;
use super::pointwise::Epilogue;
use crate::graph::{Convolution, Pass};

/// The output pixels in a band: enough to pay for packing the weights.
const BAND: usize = 256;
/// The most partial sums of a weight gradient.
const MAX_SLICES: usize = 16;
/// Fewer values than this are added to zeros, which is quicker than a call to copy them.
const SHORT_RUN: usize = 32;
/// A patch up to this size makes too thin a product once it is cut into rows.
const THIN_PATCH: usize = 256;

/// The tasks that a product is cut into, across its columns, when it has fewer bands than this.
const FEWEST_TASKS: usize = 4;
/// The multiply-adds that pay for a task.
const SMALLEST_TASK: usize = 1 << 17;

pub fn convolve<T: Real>(
    convolution: &Convolution,
    pass: Pass,
    operands: [&[T]; 2],
    result: &mut [T],
    epilogue: &Epilogue<T>,
) {
    let pass = match pass {
        Pass::Forward => forward,
        Pass::InputGradient => input_gradient,
        Pass::WeightGradient => weight_gradient,
    };
    pass(convolution, operands, result, epilogue);
}

fn forward<T: Real>(
    convolution: &Convolution,
    [x, weights]: [&[T]; 2],
    y: &mut [T],
    epilogue: &Epilogue<T>,
) {
    let outputs = convolution.output.channels;
    let weights = matrix(weights, weights.len() / outputs);
    let bands = y.par_chunks_mut(BAND * outputs).enumerate();
    let tasks = FEWEST_TASKS / bands.len();
    bands.for_each_init(Vec::new, |buffer, (band, y)| {
        let pixels = band * BAND..band * BAND + y.len() / outputs;
        let patches = Patches { convolution, pixels, taps: 0..convolution.filter.kernel[0] };
        multiply(y, Accum::Replace, patches.unfold(x, buffer), weights.transpose(), tasks);
        epilogue.apply(band * BAND * outputs, y);
    });
}

fn input_gradient<T: Real>(
    convolution: &Convolution,
    [dy, weights]: [&[T]; 2],
    dx: &mut [T],
    epilogue: &Epilogue<T>,
) {
    let Convolution { filter, input, output } = *convolution;
    let weights = matrix(weights, weights.len() / output.channels);
    // Bands that cut a frame both compute the patches on the cut, so they are tall beside a kernel.
    let band_rows = match BAND / (output.height * output.width) {
        0 => (BAND.div_ceil(output.width) * filter.stride[0]).max(4 * filter.kernel[0]),
        frames => frames * input.height,
    };
    let row_size = input.width * input.channels;
    let bands = dx.par_chunks_mut(band_rows * row_size).enumerate();
    let tasks = FEWEST_TASKS / bands.len();
    bands.for_each_init(Vec::new, |buffer, (band, dx)| {
        let first = band * band_rows;
        let rows = convolution.output_rows(first..first + dx.len() / row_size);
        let pixels = rows.start * output.width..rows.end * output.width;
        buffer.resize(pixels.len() * weights.ncols(), T::zero());
        let dy = matrix(dy, output.channels).subrows(pixels.start, pixels.len());
        multiply(buffer, Accum::Replace, dy, weights, tasks);
        let patches = Patches { convolution, pixels, taps: 0..filter.kernel[0] };
        patches.fold(buffer, first * row_size, dx);
        epilogue.apply(first * row_size, dx);
    });
}

/// Each task sums one slice of the pixels for one row of the kernel, or for all of a thin one.
fn weight_gradient<T: Real>(
    convolution: &Convolution,
    [dy, x]: [&[T]; 2],
    dweights: &mut [T],
    epilogue: &Epilogue<T>,
) {
    let Convolution { filter, input, output } = *convolution;
    let taps = if convolution.weights().frame_size() <= THIN_PATCH { filter.kernel[0] } else { 1 };
    let (kernel_rows, run) = (filter.kernel[0] / taps, taps * filter.kernel[1] * input.channels);
    let slice_pixels = output.pixels().div_ceil(MAX_SLICES).max(4 * BAND);
    let slices = output.pixels().div_ceil(slice_pixels);

    let sum_slice = |buffer: &mut Vec<T>, task: usize| {
        let (slice, row) = (task / kernel_rows, task % kernel_rows);
        let end = ((slice + 1) * slice_pixels).min(output.pixels());
        let mut sum = vec![T::zero(); output.channels * run];
        for first in (slice * slice_pixels..end).step_by(BAND) {
            let pixels = first..(first + BAND).min(end);
            let dy = matrix(dy, output.channels).subrows(first, pixels.len());
            let patches = Patches { convolution, pixels, taps: row * taps..(row + 1) * taps };
            multiply(
                &mut sum,
                Accum::Add,
                dy.transpose(),
                patches.unfold(x, buffer),
                FEWEST_TASKS / (slices * kernel_rows),
            );
        }
        sum
    };
    let sums: Vec<_> =
        (0..slices * kernel_rows).into_par_iter().map_init(Vec::new, sum_slice).collect();

    epilogue.fill(dweights, run, |start, dweights| {
        dweights.fill(T::zero());
        for (index, dweights) in (start / run..).zip(dweights.chunks_mut(run)) {
            let (channel, row) = (index / kernel_rows, index % kernel_rows);
            for sum in sums[row..].iter().step_by(kernel_rows) {
                add(dweights, &sum[channel * run..]);
            }
        }
    });
}

/// The patches of some output pixels, for some rows of the kernel.
struct Patches<'a> {
    convolution: &'a Convolution,
    pixels: Range<usize>,
    taps: Range<usize>,
}

impl Patches<'_> {
    fn patch_size(&self) -> usize {
        self.taps.len() * self.convolution.filter.kernel[1] * self.convolution.input.channels
    }

    /// Visits each stretch that is contiguous in both the patches and the input, with its place
    /// in the one and its start in the other. What it leaves out is padding.
    fn for_each_run(&self, mut visit: impl FnMut(Range<usize>, usize)) {
        let Convolution { filter, input, output } = *self.convolution;
        for (patch, pixel) in self.pixels.clone().enumerate() {
            let (row, column) = (pixel / output.width, pixel % output.width);
            let (frame, top) = (row / output.height, row % output.height * filter.stride[0]);
            let left = column * filter.stride[1];
            let first = left.max(filter.padding[1]);
            let end = (left + filter.kernel[1]).min(input.width + filter.padding[1]);
            for (index, tap) in self.taps.clone().enumerate() {
                let y = (top + tap).wrapping_sub(filter.padding[0]);
                if y < input.height && first < end {
                    let at = (patch * self.taps.len() + index) * filter.kernel[1] + first - left;
                    let from = (frame * input.height + y) * input.width + first - filter.padding[1];
                    let run = at * input.channels..(at + end - first) * input.channels;
                    visit(run, from * input.channels);
                }
            }
        }
    }

    fn unfold<'b, T: Real>(&self, x: &'b [T], buffer: &'b mut Vec<T>) -> MatRef<'b, T> {
        if self.convolution.is_product() {
            let first = self.taps.start * self.patch_size() / self.taps.len();
            let patches = matrix(x, self.convolution.weights().frame_size());
            return patches.submatrix(
                self.pixels.start,
                first,
                self.pixels.len(),
                self.patch_size(),
            );
        }
        buffer.clear();
        let size = self.pixels.len() * self.patch_size();
        if self.convolution.filter.kernel[1] * self.convolution.input.channels < SHORT_RUN {
            buffer.resize(size, T::zero());
            self.for_each_run(|run, from| add(&mut buffer[run], &x[from..]));
        } else {
            self.for_each_run(|run, from| {
                buffer.resize(run.start, T::zero());
                buffer.extend_from_slice(&x[from..][..run.len()]);
            });
            buffer.resize(size, T::zero());
        }
        matrix(buffer, self.patch_size())
    }

    /// Sums `patches` into `band`, whole rows of the input that begin at the value `start`.
    fn fold<T: Real>(&self, patches: &[T], start: usize, band: &mut [T]) {
        band.fill(T::zero());
        self.for_each_run(|run, to| {
            if (start..start + band.len()).contains(&to) {
                add(&mut band[to - start..], &patches[run]);
            }
        });
    }
}

pub fn matrix<T>(values: &[T], columns: usize) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(values, values.len() / columns, columns)
}

/// Writes `left * right` in up to this many tasks.
fn multiply<T: Real>(
    product: &mut [T],
    accumulate: Accum,
    left: MatRef<T>,
    right: MatRef<T>,
    tasks: usize,
) {
    let product = MatMut::from_row_major_slice_mut(product, left.nrows(), right.ncols());
    let tasks = tasks.min(left.nrows() * left.ncols() * right.ncols() / SMALLEST_TASK).max(1);
    let width = right.ncols().div_ceil(tasks).next_multiple_of(32);
    let (mut parts, mut rest) = (Vec::new(), product);
    for first in (0..right.ncols()).step_by(width) {
        let width = width.min(right.ncols() - first);
        let (part, others) = rest.split_at_col_mut(width);
        parts.push((part, right.subcols(first, width)));
        rest = others;
    }
    parts.into_par_iter().for_each(|(part, right)| {
        faer::linalg::matmul::matmul(part, accumulate, left, right, T::one(), Par::Seq);
    });
}

fn add<T: Real>(sums: &mut [T], terms: &[T]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += term);
}
