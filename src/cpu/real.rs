//! The two precisions. `f64` takes the library's functions, and `f32` has forms that vectorise.

use std::f32::consts::LOG2_E;
use std::f64::consts::{FRAC_1_SQRT_2, PI};

use num_traits::{Float, NumAssign};

/// The numbers that the CPU executor computes in: `f32` or `f64`.
pub trait Real: Float + NumAssign + faer::traits::RealField + Send + Sync + 'static {
    /// Rounds to this type.
    fn of(value: f64) -> Self;
    /// Widens exactly.
    fn wide(self) -> f64;
    /// Replaces each value by `exp(value - offset)`, where no value is above the offset.
    fn decay_each(values: &mut [Self], offset: Self);
    /// Replaces each value by its GELU.
    fn gelu_each(values: &mut [Self]);
    /// Replaces each value by the `tanh` approximation of its GELU.
    fn gelu_tanh_each(values: &mut [Self]);
}

impl Real for f64 {
    fn of(value: f64) -> Self {
        value
    }

    fn wide(self) -> f64 {
        self
    }

    fn decay_each(values: &mut [f64], offset: f64) {
        values.iter_mut().for_each(|x| *x = (*x - offset).exp());
    }

    fn gelu_each(values: &mut [f64]) {
        values.iter_mut().for_each(|x| *x *= 0.5 * libm::erfc(-*x * FRAC_1_SQRT_2));
    }

    fn gelu_tanh_each(values: &mut [f64]) {
        let inner = |x: f64| (2.0 / PI).sqrt() * (x + 0.044_715 * x.powi(3));
        values.iter_mut().for_each(|x| *x *= 0.5 * (1.0 + inner(*x).tanh()));
    }
}

impl Real for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }

    fn wide(self) -> f64 {
        self.into()
    }

    fn decay_each(values: &mut [f32], offset: f32) {
        each(values, move |x| decay(x - offset));
    }

    /// The normal distribution's tail is Abramowitz and Stegun's 26.2.17, which is within 7.5e-8.
    fn gelu_each(values: &mut [f32]) {
        const TERMS: [f32; 5] = [0.530_702_7, -0.726_576, 0.710_706_9, -0.142_248_37, 0.127_414_8];
        each(values, |x| {
            let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
            let tail = decay(-0.5 * x * x) * TERMS.iter().fold(0.0, |sum, term| (sum + term) * t);
            (if x < 0.0 { 0.0 } else { x }) - x.abs() * tail
        });
    }

    /// `(1 + tanh(u)) / 2` is the sigmoid of `2u`.
    fn gelu_tanh_each(values: &mut [f32]) {
        each(values, |x| {
            let small = decay(-x.abs() * (1.595_769_2 + 0.071_354_814 * x * x));
            x * (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
        });
    }
}

/// `exp` of a number up to zero, as a power of two times a Taylor series. It stops short of the
/// subnormal numbers, on which later products would be slow.
#[inline(always)]
fn decay(x: f32) -> f32 {
    /// Adding this leaves a rounded integer in a float's low bits.
    const ROUNDER: f32 = 12_582_912.0;
    /// The logarithm of two, in a part with few bits and the rest.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let x = if x < -60.0 { -60.0 } else { x };
    let rounded = x * LOG2_E + ROUNDER;
    let rest = LN_2.iter().fold(x, |rest, part| rest - (rounded - ROUNDER) * part);
    let series = [120.0, 24.0, 6.0, 2.0, 1.0, 1.0]
        .iter()
        .fold(1.0 / 720.0, |sum, factorial| sum * rest + 1.0 / factorial);
    series * f32::from_bits((rounded.to_bits() << 23).wrapping_add(1f32.to_bits()))
}

/// The loop is compiled for each width of vector, and the processor's widest is taken.
fn each(values: &mut [f32], function: impl Fn(f32) -> f32) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        move || values.iter_mut().for_each(|x| *x = function(*x)),
    );
}
