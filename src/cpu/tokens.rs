//! A transformer's operations on the pixels of each frame.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, Par};
use ndarray::aview1;
use rayon::prelude::*;

use super::Real;
use super::channels::for_each_pixel;
use super::convolution::matrix;
use super::pointwise::{Epilogue, combine};
use crate::graph::Shape;

/// The most queries whose weights exist at once, on each thread.
const QUERIES: usize = 160;

pub fn standardize<T: Real>(
    (centre, epsilon): (bool, f64),
    channels: usize,
    x: &[T],
    y: &mut [T],
    epilogue: &Epilogue<T>,
) {
    let count = T::of(channels as f64);
    for_each_pixel(y, channels, epilogue, |at, y| {
        let x = &x[at];
        let mean = if centre { aview1(x).sum() / count } else { T::zero() };
        combine(y, x, move |_, x| (x - mean) * (x - mean));
        let gain = (aview1(y).sum() / count + T::of(epsilon)).sqrt().recip();
        combine(y, x, move |_, x| (x - mean) * gain);
    });
}

pub fn attend<T: Real>(heads: usize, shape: Shape, operands: [&[T]; 3], y: &mut [T]) {
    let (tokens, channels, size) = (shape.frame_pixels(), shape.channels, shape.channels / heads);
    let block = tokens.div_ceil(tokens.div_ceil(QUERIES));
    y.par_chunks_mut(shape.frame_size()).enumerate().for_each(|(frame, y)| {
        y.par_chunks_mut(block * channels).enumerate().for_each(|(index, y)| {
            let rows = y.len() / channels;
            let mut weights = vec![T::zero(); rows * tokens];
            for first in (0..channels).step_by(size) {
                let [queries, keys, values] = operands.map(|all| {
                    matrix(all, channels).submatrix(frame * tokens, first, tokens, size)
                });
                let scores = MatMut::from_row_major_slice_mut(&mut weights, rows, tokens);
                let (queries, scale) =
                    (queries.subrows(index * block, rows), T::of((size as f64).powf(-0.5)));
                matmul(scores, Accum::Replace, queries, keys.transpose(), scale, Par::Seq);
                weights.chunks_mut(tokens).for_each(softmax);
                let head =
                    MatMut::from_row_major_slice_mut(y, rows, channels).subcols_mut(first, size);
                matmul(head, Accum::Replace, matrix(&weights, tokens), values, T::one(), Par::Seq);
            }
        });
    });
}

fn softmax<T: Real>(scores: &mut [T]) {
    let larger = |a: T, b: T| if b > a { b } else { a };
    let mut largest = [scores[0]; 16];
    let (runs, rest) = scores.as_chunks::<16>();
    runs.iter().for_each(|run| combine(&mut largest, run, larger));
    T::decay_each(scores, rest.iter().chain(&largest).copied().fold(largest[0], larger));
    let share = aview1(scores).sum().recip();
    scores.iter_mut().for_each(|score| *score *= share);
}

pub fn shift<T: Real>(by: isize, shape: Shape, x: &[T], y: &mut [T], epilogue: &Epilogue<T>) {
    let (from, to) = (x.len() / shape.batch, shape.frame_size());
    for_each_pixel(y, shape.channels, epilogue, |at, y| {
        match (at.start % to).checked_add_signed(-by * shape.channels as isize) {
            Some(source) if source < from => {
                y.copy_from_slice(&x[at.start / to * from + source..][..shape.channels]);
            }
            _ => y.fill(T::zero()),
        }
    });
}
