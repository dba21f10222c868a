//! Fisher's linear discriminants, between known points and the same points after a change.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::{Error, Result};

/// The most points that the covariance is measured on, taken at even steps.
const MOST_POINTS: usize = 8192;
/// The share of the points, the furthest out, that the covariance leaves out. A few stray frames of
/// night would otherwise teach every direction to ignore the dark.
const STRAY_SHARE: f32 = 0.03;
/// Added to each coordinate's deviation, so that one which hardly varies is not blown up.
const LEAST_DEVIATION: f32 = 0.02;
/// Added to each coordinate's variance, once that is about one. There may be fewer points than coordinates.
const RIDGE: f32 = 0.3;
/// The weight of the scatter among the shifts of one kind. It turns each direction towards what they
/// have in common, which carries over best to changes that were made another way.
const SCATTER_WEIGHT: f32 = 0.5;

/// For each kind of change, a row with a direction and then an offset. `shifts` has a matrix for each
/// kind, with a row for each example of how it moves a point.
///
/// `direction · x + offset` is zero at the mean of the known points without their strays, and one after
/// the kind's mean shift. A kind that has no examples, or that moves nothing, gets zeros.
pub(crate) fn discriminants(known: ArrayView2<f32>, shifts: &[Array2<f32>]) -> Result<Array2<f32>> {
    let known = known.slice(s![..;known.nrows().div_ceil(MOST_POINTS).max(1), ..]);
    if known.is_empty() {
        return Err(Error::invalid("the network has no statistics", "choose another scorer"));
    }
    let known = without_strays(known);
    let ([mean, deviation], length) = (moments(known.view()), known.ncols());

    // The covariance is the product of these rows with themselves.
    let mut rows = (&known - &mean) / &deviation / (known.nrows() as f32).sqrt();
    let mut means = Array2::zeros((shifts.len(), length));
    let weight = (SCATTER_WEIGHT / shifts.iter().map(Array2::nrows).sum::<usize>() as f32).sqrt();
    for (examples, mut own_mean) in shifts.iter().zip(means.rows_mut()) {
        let examples = examples / &deviation;
        let Some(shift) = examples.mean_axis(Axis(0)) else { continue };
        rows.append(Axis(0), ((examples - &shift) * weight).view())
            .expect("the rows are equally long");
        own_mean.assign(&shift);
    }
    let rows = rows.as_standard_layout();
    let rows = MatRef::from_row_major_slice(
        rows.as_slice().expect("the layout is standard"),
        rows.nrows(),
        length,
    );
    let covariance =
        rows.transpose() * rows + Mat::<f32>::identity(length, length) * faer::Scale(RIDGE);
    let factor = covariance.llt(Side::Lower).map_err(|_| {
        Error::invalid("the network's statistics are not finite", "check the GPU's driver")
    })?;
    let solved = factor.solve(Mat::from_fn(length, shifts.len(), |row, kind| means[[kind, row]]));

    let mut found = Array2::zeros((shifts.len(), length + 1));
    for (kind, mut row) in found.rows_mut().into_iter().enumerate() {
        let direction = Array1::from_iter(solved.col(kind).iter().copied());
        let separation = direction.dot(&means.row(kind));
        if separation > 1e-6 {
            let direction = direction / &deviation / separation;
            row[length] = -direction.dot(&mean);
            row.slice_mut(s![..length]).assign(&direction);
        }
    }
    Ok(found)
}

/// Each coordinate's mean and deviation.
fn moments(points: ArrayView2<f32>) -> [Array1<f32>; 2] {
    let mean = points.mean_axis(Axis(0)).expect("there are points");
    [mean, points.std_axis(Axis(0), 0.0) + LEAST_DEVIATION]
}

fn without_strays(points: ArrayView2<f32>) -> Array2<f32> {
    let [mean, deviation] = moments(points);
    let distances = ((&points - &mean) / &deviation).pow2().sum_axis(Axis(1));
    let mut rows = Vec::from_iter(0..points.nrows());
    rows.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
    rows.truncate(rows.len() - (STRAY_SHARE * rows.len() as f32) as usize);
    points.select(Axis(0), &rows)
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use approx::assert_abs_diff_eq;
    use ndarray::array;

    use super::*;

    /// The two coordinates rise and fall together, so only their difference shows a shift of one.
    /// The last six points are strays, and must not move the zero.
    #[test]
    fn a_direction_cancels_what_varies_among_the_known_points() {
        let known = Array2::from_shape_fn((200, 2), |(row, column)| match row {
            ..194 => 5.0 * (row as f32 * TAU / 194.0).sin() + column as f32,
            _ => [40.0, -40.0][column],
        });
        let shifts = [array![[1.0, 0.0], [3.0, 0.0]], Array2::zeros((0, 2)), Array2::zeros((3, 2))];
        let found = discriminants(known.view(), &shifts).unwrap();
        let signal = |[x, y]: [f32; 2]| found.row(0).dot(&array![x, y, 1.0]);
        assert_abs_diff_eq!(signal([0.0, 1.0]), 0.0, epsilon = 1e-4);
        assert_abs_diff_eq!(signal([2.0, 1.0]), 1.0, epsilon = 1e-4);
        assert!(signal([2.0, 3.0]) < 0.25);
        assert_eq!(found.slice(s![1.., ..]), Array2::<f32>::zeros((2, 3)));
    }
}
