//! The leading eigenpairs of a symmetric matrix that can only be multiplied by.
//!
//! Block Krylov iteration (Musco and Musco 2015): each pass adds a block of vectors to a basis, and
//! the eigenproblem is solved exactly within that basis. Keeping every block, where the power
//! iteration of a randomised SVD keeps the last, takes fewer passes over the data.

use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::Result;

/// The share of the largest eigenvalue that a residual cannot go below, with products in `f32`.
const NOISE: f64 = 2e-7;
/// The basis may grow to this many vectors, or to eight blocks.
const LARGEST_BASIS: usize = 384;

/// When to stop.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// A pair has converged when its residual is this share of its eigenvalue.
    pub tolerance: f64,
    pub most_passes: usize,
}

/// A seeded first block. Its vectors beyond the ones wanted speed up the last of those.
pub(super) fn random_block(size: usize, wanted: usize) -> DMatrix<f64> {
    let (width, mut random) =
        ((wanted + 8).next_multiple_of(8).min(size), ChaCha8Rng::seed_from_u64(0));
    DMatrix::from_fn(size, width, |_, _| random.sample(StandardNormal))
}

/// As many of the largest eigenvalues as `start` has columns, in falling order, and their
/// eigenvectors as columns. Only the first `wanted` need converge.
pub(super) fn leading(
    start: DMatrix<f64>,
    wanted: usize,
    Effort { tolerance, most_passes }: Effort,
    mut multiply: impl FnMut(&DMatrix<f64>) -> Result<DMatrix<f64>>,
) -> Result<(DVector<f64>, DMatrix<f64>)> {
    let ((size, width), mut candidates) = (start.shape(), start);
    let (mut basis, mut images) = (DMatrix::zeros(size, 0), DMatrix::zeros(size, 0));
    let mut passes_left = most_passes.min((LARGEST_BASIS / width).max(8));
    loop {
        let known = basis.ncols();
        extend_orthonormally(&mut basis, &candidates);
        let block = basis.columns_range(known..).into_owned();
        images.extend(multiply(&block)?.iter().copied());
        passes_left -= 1;

        let (values, rotation) = sorted_eigenpairs(basis.transpose() * &images, width);
        let vectors = &basis * &rotation;
        candidates = &images * &rotation - &vectors * DMatrix::from_diagonal(&values);
        let converged = |pair: usize| {
            candidates.column(pair).norm() <= (tolerance * values[pair]).max(NOISE * values[0])
        };
        if passes_left == 0 || basis.ncols() == size || (0..wanted).all(converged) {
            return Ok((values, vectors));
        }
    }
}

/// Appends the part of each candidate that is new, at unit length.
fn extend_orthonormally(basis: &mut DMatrix<f64>, candidates: &DMatrix<f64>) {
    for candidate in candidates.column_iter() {
        let mut vector = candidate.into_owned();
        // A second round removes what rounding left in the first.
        for _ in 0..2 {
            vector -= &*basis * basis.tr_mul(&vector);
        }
        if basis.ncols() < basis.nrows() && vector.norm() > 1e-10 * candidate.norm() {
            basis.extend([vector.normalize()]);
        }
    }
}

/// The `count` largest eigenpairs of a matrix that is symmetric but for rounding.
fn sorted_eigenpairs(matrix: DMatrix<f64>, count: usize) -> (DVector<f64>, DMatrix<f64>) {
    let eigen = matrix.symmetric_part().symmetric_eigen();
    let mut order: Vec<_> = (0..matrix.ncols()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    order.truncate(count);
    (eigen.eigenvalues.select_rows(&order), eigen.eigenvectors.select_columns(&order))
}
