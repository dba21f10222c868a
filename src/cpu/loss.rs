//! Losses, and the softmax that cross-entropy is built from.

use rayon::prelude::*;

use super::pointwise::{Epilogue, combine, sigmoid};
use super::{CHUNK, Real};
use crate::graph::Loss;

fn cost<T: Real>(loss: Loss, prediction: T, target: T) -> T {
    let softplus = |x: T| x.max(T::zero()) + (-x.abs()).exp().ln_1p();
    match loss {
        Loss::Absolute => (prediction - target).abs(),
        Loss::Square => (prediction - target) * (prediction - target),
        Loss::Logistic => {
            (T::one() - target) * softplus(prediction) + target * softplus(-prediction)
        }
        Loss::Product => prediction * target,
    }
}

fn slope<T: Real>(loss: Loss, prediction: T, target: T) -> T {
    match loss {
        Loss::Absolute if prediction == target => T::zero(),
        Loss::Absolute => (prediction - target).signum(),
        Loss::Square => T::of(2.0) * (prediction - target),
        Loss::Logistic => (T::one() - target) * sigmoid(prediction) - target * sigmoid(-prediction),
        Loss::Product => target,
    }
}

pub fn mean<T: Real>(loss: Loss, prediction: &[T], target: &[T], means: &mut [T]) {
    let terms = prediction.len() / means.len();
    let sum = |(prediction, target): (&[T], &[T])| -> f64 {
        prediction.iter().zip(target).map(|(&p, &t)| cost(loss, p, t).wide()).sum()
    };
    let segments = (means, prediction.par_chunks(terms), target.par_chunks(terms));
    segments.into_par_iter().for_each(|(mean, prediction, target)| {
        let chunks = prediction.par_chunks(CHUNK).zip(target.par_chunks(CHUNK));
        let sums: Vec<_> = chunks.map(sum).collect();
        *mean = T::of(sums.iter().sum::<f64>() / terms as f64);
    });
}

pub fn gradient<T: Real>(
    loss: Loss,
    [dmeans, prediction, target]: [&[T]; 3],
    dprediction: &mut [T],
    epilogue: &Epilogue<T>,
) {
    let terms = prediction.len() / dmeans.len();
    epilogue.fill(dprediction, 1, |mut start, mut values| {
        values.copy_from_slice(&prediction[start..][..values.len()]);
        while !values.is_empty() {
            let weight = dmeans[start / terms] / T::of(terms as f64);
            let (segment, rest) = values.split_at_mut(values.len().min(terms - start % terms));
            combine(segment, &target[start..], move |p, t| weight * slope(loss, p, t));
            (start, values) = (start + segment.len(), rest);
        }
    });
}

pub fn log_softmax<T: Real>(channels: usize, x: &[T], y: &mut [T]) {
    for (x, y) in x.chunks(channels).zip(y.chunks_mut(channels)) {
        let largest = x.iter().copied().fold(T::neg_infinity(), T::max);
        let total: f64 = x.iter().map(|&x| (x - largest).exp().wide()).sum();
        y.iter_mut().zip(x).for_each(|(y, &x)| *y = x - largest - T::of(total.ln()));
    }
}

pub fn log_softmax_gradient<T: Real>(channels: usize, dy: &[T], y: &[T], dx: &mut [T]) {
    for ((dy, y), dx) in dy.chunks(channels).zip(y.chunks(channels)).zip(dx.chunks_mut(channels)) {
        let total = T::of(dy.iter().map(|dy| dy.wide()).sum());
        ndarray::azip!((dx in dx, &dy in dy, &y in y) *dx = dy - y.exp() * total);
    }
}
