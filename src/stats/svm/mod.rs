//! The one-class support vector machine (Schölkopf et al. 2001), with an RBF kernel.

mod kernel;
mod smo;

use kernel::Points;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::points::{Moments, map_rows, squared_distances};
use crate::error::within;
use crate::graph::{Activation, Shape, Tensor};
use crate::{Device, Result};

/// A boundary around known points. A score is `rho - Σ weight · exp(-gamma |x - support|²)`, which
/// is positive outside: the negative of scikit-learn's `decision_function`.
#[derive(Clone, Debug, PartialEq)]
pub struct OneClassSvm {
    pub(crate) support: Array2<f32>,
    pub(crate) weights: Array1<f32>,
    pub(crate) rho: f32,
    pub(crate) gamma: f32,
}

impl OneClassSvm {
    /// Fits points with one a row, on the host's threads.
    ///
    /// At most a share `nu` of them end up outside, and at least that share are support vectors.
    /// Without `gamma` it takes [`gamma_for`](Self::gamma_for) these points.
    pub fn fit(points: ArrayView2<f32>, nu: f64, gamma: Option<f64>) -> Result<Self> {
        Self::check(nu, gamma)?;
        let moments = Moments::of(points)?;
        let gamma = gamma.unwrap_or_else(|| inverse_variance(points, &moments)) as f32;

        let (alphas, rho) = smo::solve(Points::new(points, &moments.mean, gamma), nu);
        let support: Vec<_> = (0..alphas.len()).filter(|&index| alphas[index] > 0.0).collect();
        Ok(Self {
            support: points.select(Axis(0), &support),
            weights: support.iter().map(|&index| alphas[index] as f32).collect(),
            rho: rho as f32,
            gamma,
        })
    }

    /// One over the points' total variance, or one if they are all equal. For centred points that
    /// is scikit-learn's `gamma="scale"`.
    pub fn gamma_for(points: ArrayView2<f32>) -> Result<f64> {
        Ok(inverse_variance(points, &Moments::of(points)?))
    }

    /// The support vectors, one a row.
    pub fn support_vectors(&self) -> ArrayView2<'_, f32> {
        self.support.view()
    }

    /// The support vectors' weights, which lie in (0, 1] and sum to `nu` times the number of fitted points.
    pub fn weights(&self) -> ArrayView1<'_, f32> {
        self.weights.view()
    }

    /// The score of a point that is far from all the support vectors.
    pub fn rho(&self) -> f32 {
        self.rho
    }

    /// The kernel's gamma.
    pub fn gamma(&self) -> f32 {
        self.gamma
    }

    /// The score of each row.
    pub fn score(&self, device: &Device, points: ArrayView2<f32>) -> Result<Array1<f32>> {
        let sizes = [self.support.ncols(), self.support.nrows()];
        Ok(map_rows(device, points, sizes, |points| self.trace(points))?.remove_axis(Axis(1)))
    }

    /// Traces the score of each frame of `points`.
    pub fn trace<'t>(&self, points: Tensor<'t>) -> Tensor<'t> {
        let trace = points.trace();
        let exponents = -f64::from(self.gamma) * squared_distances(points, &self.support);
        let weights =
            trace.data(Shape::vector(self.weights.len()), self.weights.iter().map(|it| -it));
        let rho = trace.constant(Shape::SCALAR, self.rho.into());
        exponents.activate(Activation::Exp).times_transposed(weights).add_bias(rho)
    }

    pub(crate) fn check(nu: f64, gamma: Option<f64>) -> Result<()> {
        within("nu", nu, 1e-6..=1.0)?;
        gamma.map_or(Ok(()), |gamma| within("gamma", gamma, 1e-30..=1e30))
    }
}

fn inverse_variance(points: ArrayView2<f32>, moments: &Moments) -> f64 {
    let inverse = points.nrows() as f64 / moments.spread;
    if (inverse as f32).is_normal() && inverse > 0.0 { inverse } else { 1.0 }
}
