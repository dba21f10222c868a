//! What the stages share: the moments of a matrix of points, and ways to get it onto a device.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, azip, s};
use rayon::prelude::*;

use crate::graph::{Feed, Shape, Tensor, Trace, Variables};
use crate::{Device, Error, Result};

/// The values in one run's widest tensor. A few such fit a CPU's cache.
const RUN_VALUES: usize = 1 << 20;

/// The mean of some points, and their spread about it.
pub(super) struct Moments {
    pub mean: Array1<f32>,
    /// The sum of the squared distances from the mean.
    pub spread: f64,
}

impl Moments {
    /// Sums in `f64`, from the first point rather than from zero. Refuses points that are not
    /// numbers.
    pub fn of(points: ArrayView2<f32>) -> Result<Self> {
        const BLOCKS: usize = 16;
        if points.is_empty() {
            let problem = format!("there is nothing to fit in a {:?} matrix", points.dim());
            return Err(Error::invalid(problem, "give at least one point with one feature"));
        }
        let origin = points.row(0).mapv(f64::from);
        let sum_block = |block: ArrayView2<f32>| {
            let [mut sums, mut squares] = [(); 2].map(|()| Array1::<f64>::zeros(origin.len()));
            for point in block.rows() {
                azip!((sum in &mut sums, square in &mut squares, &x in point, &origin in &origin) {
                    *sum += f64::from(x) - origin;
                    *square += (f64::from(x) - origin).powi(2);
                });
            }
            (sums, squares.sum())
        };
        let blocks: Vec<_> =
            points.axis_chunks_iter(Axis(0), points.nrows().div_ceil(BLOCKS)).collect();
        let blocks: Vec<_> = blocks.into_par_iter().map(sum_block).collect();
        let (sums, squares) =
            blocks.into_iter().reduce(|a, b| (a.0 + b.0, a.1 + b.1)).expect("there are points");

        let count = points.nrows() as f64;
        let spread = squares - sums.dot(&sums) / count;
        if !((spread / count) as f32).is_finite() {
            require_finite(points)?;
            return Err(Error::invalid("the points' variance overflows f32", "scale them down"));
        }
        Ok(Self { mean: (origin + sums / count).mapv(|mean| mean as f32), spread })
    }
}

fn require_finite(points: ArrayView2<f32>) -> Result<()> {
    if points.fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    let found = points.indexed_iter().find(|(_, value)| !value.is_finite());
    let ((row, column), value) = found.expect("one is not finite");
    Err(Error::invalid(format!("feature {column} of point {row} is {value}"), "remove that point"))
}

/// Runs `points` through a function of tensors, some rows at a time.
///
/// `features` is the length that a point must have, and `widest` that of the longest row that the
/// function makes.
pub(super) fn map_rows(
    device: &Device,
    points: ArrayView2<f32>,
    [features, widest]: [usize; 2],
    function: impl for<'t> Fn(Tensor<'t>) -> Tensor<'t>,
) -> Result<Array2<f32>> {
    if points.ncols() != features {
        let problem = format!("the points have {} features, not {features}", points.ncols());
        return Err(Error::invalid(problem, "give points like those that were fitted"));
    }
    require_finite(points)?;
    // A small job takes several runs too, since touching fresh memory would cost more than it.
    let rows = (RUN_VALUES / features.max(widest)).max(16).min((points.nrows() / 8).max(512));
    let rows = rows.min(points.nrows()).max(1);
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let output = function(trace.input([rows, 1, 1, features]));
    let mut program = device.compile(&trace.finish(&[output])?, &variables)?;

    let mut results = Array2::zeros((points.nrows(), output.shape().channels));
    let mut padded = Array2::zeros((rows, features));
    let chunks = points.axis_chunks_iter(Axis(0), rows);
    for (chunk, mut results) in chunks.zip(results.axis_chunks_iter_mut(Axis(0), rows)) {
        padded.slice_mut(s![..chunk.nrows(), ..]).assign(&chunk);
        let outputs = program.run(&[Feed::Floats(padded.as_slice().expect("it is contiguous"))])?;
        results.assign(&outputs[0].slice(s![..chunk.nrows(), 0, 0, ..]));
    }
    Ok(results)
}

/// Each frame of `points` less `mean`.
pub(super) fn centred<'t>(points: Tensor<'t>, mean: &Array1<f32>) -> Tensor<'t> {
    let frame = Shape { batch: 1, ..points.shape() };
    points.add_bias(points.trace().data(frame, mean.iter().map(|mean| -mean)))
}

/// The rows of `matrix` as a tensor whose frames are shaped like those of `points`.
pub(super) fn rows_like<'t>(points: Tensor<'t>, matrix: &Array2<f32>) -> Tensor<'t> {
    points.trace().data(Shape { batch: matrix.nrows(), ..points.shape() }, matrix.iter().copied())
}

/// The squared distance from each of `points` to each row of `bank`, measured about the bank's mean.
pub(super) fn squared_distances<'t>(points: Tensor<'t>, bank: &Array2<f32>) -> Tensor<'t> {
    let mean = bank.mean_axis(Axis(0)).expect("a bank has points");
    let bank = bank - &mean;
    let lengths = squared_lengths(points.trace(), &bank);
    centred(points, &mean).squared_distances(rows_like(points, &bank), lengths)
}

/// The squared length of each row, as the channels of a tensor.
pub(super) fn squared_lengths<'t>(trace: &'t Trace, rows: &Array2<f32>) -> Tensor<'t> {
    let length = |row: ArrayView1<f32>| row.fold(0.0, |sum, &x| sum + f64::from(x).powi(2)) as f32;
    trace.data(Shape::vector(rows.nrows()), rows.rows().into_iter().map(length))
}
