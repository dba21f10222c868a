//! Operations on one value at a time.

use rayon::prelude::*;

use super::{CHUNK, Real};
use crate::graph::Activation;

pub fn map<X: Copy + Sync, T: Real>(x: &[X], y: &mut [T], function: impl Fn(X) -> T + Sync + Copy) {
    zip(x, x, y, move |x, _| function(x));
}

pub fn zip<X: Copy + Sync, T: Real>(
    a: &[X],
    b: &[X],
    y: &mut [T],
    function: impl Fn(X, X) -> T + Sync + Copy,
) {
    let chunks = (y.par_chunks_mut(CHUNK), a.par_chunks(CHUNK), b.par_chunks(CHUNK));
    chunks.into_par_iter().for_each(|(y, a, b)| zip_chunk(a, b, y, function));
}

/// Taking the function by value keeps what it captured in registers, so the loop vectorises.
fn zip_chunk<X: Copy, T>(a: &[X], b: &[X], y: &mut [T], function: impl Fn(X, X) -> T) {
    for (y, (&a, &b)) in y.iter_mut().zip(a.iter().zip(b)) {
        *y = function(a, b);
    }
}

pub fn sigmoid<T: Real>(x: T) -> T {
    (T::one() + (-x).exp()).recip()
}

pub fn activate<T: Real>(activation: Activation, x: &[T], y: &mut [T]) {
    match activation {
        Activation::Relu => map(x, y, |x| if x < T::zero() { T::zero() } else { x }),
        Activation::LeakyRelu(slope) => {
            let slope = T::of(slope);
            map(x, y, move |x| if x < T::zero() { slope * x } else { x });
        }
        Activation::Tanh => map(x, y, T::tanh),
        Activation::Sigmoid => map(x, y, sigmoid),
        Activation::Exp => map(x, y, T::exp),
    }
}

pub fn activation_gradient<T: Real>(activation: Activation, dy: &[T], y: &[T], dx: &mut [T]) {
    match activation {
        Activation::Relu => zip(dy, y, dx, |dy, y| if y > T::zero() { dy } else { T::zero() }),
        Activation::LeakyRelu(slope) => {
            let slope = T::of(slope);
            zip(dy, y, dx, move |dy, y| if y > T::zero() { dy } else { slope * dy });
        }
        Activation::Tanh => zip(dy, y, dx, |dy, y| dy * (T::one() - y * y)),
        Activation::Sigmoid => zip(dy, y, dx, |dy, y| dy * y * (T::one() - y)),
        Activation::Exp => zip(dy, y, dx, |dy, y| dy * y),
    }
}
