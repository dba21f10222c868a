//! Pointwise operations, applied in place to a stretch of a result while it is in the cache.

use rayon::prelude::*;

use super::norm::Norm;
use super::{CHUNK, Real};
use crate::graph::{Activation, Chain, Pointwise};

/// A vector is repeated to about this length, so that a loop over it vectorises.
const SHORTEST_PATTERN: usize = 256;

/// Changes the values of a tensor that begin at some index.
type Step<'a, T> = Box<dyn Fn(usize, &mut [T]) + Sync + 'a>;

/// What is done to a node's first output.
pub struct Epilogue<'a, T>(Vec<Step<'a, T>>);

impl<'a, T: Real> Epilogue<'a, T> {
    pub fn new(chain: Chain<'a, &'a [T]>) -> Self {
        Self(
            chain
                .into_iter()
                .flat_map(|(pointwise, operands)| steps(pointwise, operands))
                .collect(),
        )
    }

    /// Finishes the values that begin at the index `start`.
    pub fn apply(&self, start: usize, values: &mut [T]) {
        for (index, values) in values.chunks_mut(CHUNK / 4).enumerate() {
            self.0.iter().for_each(|step| step(start + index * (CHUNK / 4), values));
        }
    }

    /// Writes and finishes a tensor in stretches of whole `unit`s. `write` is told where each starts.
    pub fn fill(&self, result: &mut [T], unit: usize, write: impl Fn(usize, &mut [T]) + Sync) {
        let length = CHUNK.next_multiple_of(unit);
        result.par_chunks_mut(length).enumerate().for_each(|(index, values)| {
            write(index * length, values);
            self.apply(index * length, values);
        });
    }
}

fn steps<'a, T: Real>(pointwise: Pointwise, operands: &[&'a [T]]) -> Vec<Step<'a, T>> {
    vec![match (pointwise, operands) {
        (Pointwise::Scale(factor), []) => {
            let factor = T::of(factor);
            map(move |x| factor * x)
        }
        (Pointwise::Add, &[addend]) => zip(addend, |x, addend| x + addend),
        (Pointwise::Multiply, &[factor]) => zip(factor, |x, factor| x * factor),
        (Pointwise::AddBias, &[bias]) => repeating(bias, |x, bias| x + bias),
        (Pointwise::MultiplyChannels, &[gains]) => repeating(gains, |x, gain| x * gain),
        (Pointwise::Normalize { epsilon }, &[mean, variance, scale, shift]) => {
            let gain = Norm::new(mean, variance, epsilon).over_deviation(scale);
            return vec![
                repeating(mean, |x, mean| x - mean),
                repeating(&gain, |x, gain| x * gain),
                repeating(shift, |x, shift| x + shift),
            ];
        }
        (Pointwise::Activate(activation), []) => activate(activation),
        (Pointwise::ActivationGradient(activation), &[y]) => activation_gradient(activation, y),
        _ => unreachable!("{pointwise:?} has the wrong number of operands"),
    }]
}

fn activate<'a, T: Real>(activation: Activation) -> Step<'a, T> {
    match activation {
        Activation::Relu => map(|x| if x < T::zero() { T::zero() } else { x }),
        Activation::LeakyRelu(slope) => {
            let slope = T::of(slope);
            map(move |x| if x < T::zero() { slope * x } else { x })
        }
        Activation::Tanh => map(T::tanh),
        Activation::Sigmoid => map(sigmoid),
        Activation::Exp => map(T::exp),
        Activation::Gelu => Box::new(|_, values: &mut [T]| T::gelu_each(values)),
        Activation::GeluTanh => Box::new(|_, values: &mut [T]| T::gelu_tanh_each(values)),
        Activation::Log => map(T::ln),
        Activation::Root => map(|x: T| if x < T::zero() { T::zero() } else { x.sqrt() }),
    }
}

fn activation_gradient<T: Real>(activation: Activation, y: &[T]) -> Step<'_, T> {
    match activation {
        Activation::Relu => zip(y, |dy, y| if y > T::zero() { dy } else { T::zero() }),
        Activation::LeakyRelu(slope) => {
            let slope = T::of(slope);
            zip(y, move |dy, y| if y > T::zero() { dy } else { slope * dy })
        }
        Activation::Tanh => zip(y, |dy, y| dy * (T::one() - y * y)),
        Activation::Sigmoid => zip(y, |dy, y| dy * y * (T::one() - y)),
        Activation::Exp => zip(y, |dy, y| dy * y),
        _ => unreachable!("{activation:?} has no gradient"),
    }
}

pub fn sigmoid<T: Real>(x: T) -> T {
    (T::one() + (-x).exp()).recip()
}

fn map<'a, T: Real>(function: impl Fn(T) -> T + Sync + Copy + 'a) -> Step<'a, T> {
    Box::new(move |_, values| values.iter_mut().for_each(move |x| *x = function(*x)))
}

fn zip<'a, T: Real>(
    other: &'a [T],
    function: impl Fn(T, T) -> T + Sync + Copy + 'a,
) -> Step<'a, T> {
    Box::new(move |start, values| combine(values, &other[start..], function))
}

/// A pointwise operation with a vector that repeats through the tensor.
fn repeating<'a, T: Real>(
    vector: &[T],
    function: impl Fn(T, T) -> T + Sync + Copy + 'a,
) -> Step<'a, T> {
    let pattern = vector.repeat(SHORTEST_PATTERN.div_ceil(vector.len()));
    Box::new(move |start, values| {
        let end_of_pattern = &pattern[start % pattern.len()..];
        let (head, rest) = values.split_at_mut(end_of_pattern.len().min(values.len()));
        combine(head, end_of_pattern, function);
        rest.chunks_mut(pattern.len()).for_each(|values| combine(values, &pattern, function));
    })
}

/// Taking the function by value keeps what it captured in registers, so the loop vectorises.
pub fn combine<T: Copy, X: Copy>(values: &mut [T], other: &[X], function: impl Fn(T, X) -> T) {
    for (value, &other) in values.iter_mut().zip(other) {
        *value = function(*value, other);
    }
}
