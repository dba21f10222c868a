//! The moments that BatchNorm divides by.

use super::Real;

/// The moments that a tensor is normalised by.
pub struct Norm<'a, T> {
    pub mean: &'a [T],
    pub inverse_deviation: Vec<T>,
}

impl<'a, T: Real> Norm<'a, T> {
    pub fn new(mean: &'a [T], variance: &[T], epsilon: f64) -> Self {
        let invert = |&variance: &T| (variance + T::of(epsilon)).sqrt().recip();
        Self { mean, inverse_deviation: variance.iter().map(invert).collect() }
    }

    /// From what [`moments`] gives.
    pub fn of(moments: &'a [T], epsilon: f64) -> Self {
        let (mean, variance) = moments.split_at(moments.len() / 2);
        Self::new(mean, variance, epsilon)
    }

    pub fn over_deviation(&self, vector: &[T]) -> Vec<T> {
        vector.iter().zip(&self.inverse_deviation).map(|(&x, &inverse)| x * inverse).collect()
    }
}
