//! Principal component analysis.
//!
//! The components are the leading eigenvectors of a Gram matrix that is never formed. The device
//! multiplies by it ([`gram`]), and nalgebra does the small algebra in `f64` ([`krylov`]).

mod gram;
mod krylov;

use gram::Gram;
use krylov::Effort;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::points::{Moments, centred, map_rows, rows_like};
use crate::error::within;
use crate::graph::{Shape, Tensor};
use crate::{Device, Error, Result};

/// Below this share of the first one's variance, `f32` cannot tell a component from noise.
const NEGLIGIBLE: f64 = 1e-6;
/// The values in a matrix past which each pass over it takes a noticeable time.
const LARGE: usize = 1 << 26;
/// Up to that size, the components are found as well as `f32` allows.
const THOROUGH: Effort = Effort { tolerance: 1e-6, most_passes: 24 };
/// Beyond it, they are found about as well as scikit-learn's randomised solver finds them.
const QUICK: Effort = Effort { tolerance: 3e-3, most_passes: 6 };
/// A large matrix's first guess comes from a few passes over one chunk in this many.
const SAMPLE_STRIDE: usize = 16;

/// The directions in which some points vary most.
#[derive(Clone, Debug, PartialEq)]
pub struct Pca {
    pub(crate) mean: Array1<f32>,
    pub(crate) components: Array2<f32>,
    pub(crate) variances: Array1<f32>,
    pub(crate) total_variance: f32,
}

impl Pca {
    /// The most components that can be asked for.
    pub const MAX_COMPONENTS: usize = 256;

    /// Finds the first `components` of points with one a row, which it reads in place.
    ///
    /// It keeps fewer where the points span fewer dimensions. Each component's entry of the
    /// largest size is positive, as in scikit-learn.
    pub fn fit(device: &Device, points: ArrayView2<f32>, components: usize) -> Result<Self> {
        within("the number of components", components, 1..=Self::MAX_COMPONENTS)?;
        let moments = Moments::of(points)?;
        if moments.spread <= 0.0 {
            let problem =
                format!("PCA needs points that differ, and all {} are equal", points.nrows());
            return Err(Error::invalid(problem, "give more varied frames"));
        }
        let size = points.nrows().min(points.ncols());
        let wanted = components.min(size);
        let mut start = krylov::random_block(size, wanted);
        let mut gram = Gram::new(device, points, &moments, start.ncols())?;
        let effort = if points.len() > LARGE { QUICK } else { THOROUGH };
        if points.len() > LARGE {
            gram.restart(SAMPLE_STRIDE);
            let rough = Effort { most_passes: 4, ..effort };
            let guess = krylov::leading(start.clone(), wanted, rough, |block| gram.times(block))?.1;
            // Some noise stays in, or a direction that the sample lacks could never appear.
            start = guess + start * (0.2 / (size as f64).sqrt());
            gram.restart(1);
        }
        let (shares, vectors) = krylov::leading(start, wanted, effort, |block| gram.times(block))?;

        let shares = &shares.as_slice()[..wanted];
        let kept = shares.iter().take_while(|&&share| share > NEGLIGIBLE * shares[0]).count();
        let mut components = gram.directions(&vectors.columns(0, kept).into_owned());
        for mut component in components.rows_mut() {
            let length = component.fold(0.0, |sum, &x| sum + f64::from(x).powi(2)).sqrt();
            let largest = component.fold(0.0, |a: f32, &b| if b.abs() > a.abs() { b } else { a });
            component *= largest.signum() / length as f32;
        }
        let total = moments.spread / (points.nrows() - 1) as f64;
        let variances = shares[..kept].iter().map(|share| (share * total) as f32).collect();
        Ok(Self { mean: moments.mean, components, variances, total_variance: total as f32 })
    }

    /// The mean of the fitted points.
    pub fn mean(&self) -> ArrayView1<'_, f32> {
        self.mean.view()
    }

    /// One component a row, each of unit length, the most variable first.
    pub fn components(&self) -> ArrayView2<'_, f32> {
        self.components.view()
    }

    /// The unbiased variance along each component.
    pub fn variances(&self) -> ArrayView1<'_, f32> {
        self.variances.view()
    }

    /// Each component's share of all the variance.
    pub fn explained_variance(&self) -> Array1<f32> {
        &self.variances / self.total_variance
    }

    /// The coordinates of each row along the components.
    pub fn transform(&self, device: &Device, points: ArrayView2<f32>) -> Result<Array2<f32>> {
        map_rows(device, points, [self.mean.len(), 0], |points| self.trace(points))
    }

    /// Traces the coordinates of each frame of `points`.
    pub fn trace<'t>(&self, points: Tensor<'t>) -> Tensor<'t> {
        centred(points, &self.mean).times_transposed(rows_like(points, &self.components))
    }

    /// Traces Hotelling's T²: the sum of the squared `coordinates`, each over its variance.
    pub fn trace_hotelling<'t>(&self, coordinates: Tensor<'t>) -> Tensor<'t> {
        let (trace, vector) = (coordinates.trace(), Shape::vector(self.variances.len()));
        let gains =
            trace.data(vector, self.variances.iter().map(|variance| variance.sqrt().recip()));
        coordinates.multiply_channels(gains).squared_lengths()
    }

    /// Traces the squared distance from each of `points` to what its `coordinates` keep of it.
    pub fn trace_residual<'t>(&self, points: Tensor<'t>, coordinates: Tensor<'t>) -> Tensor<'t> {
        let lost = (-1.0 * coordinates).times(rows_like(points, &self.components));
        (centred(points, &self.mean) + lost).squared_lengths()
    }
}
