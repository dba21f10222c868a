//! Finds out whether an adapter's cooperative matrices work, since drivers barely validate them.

use ndarray::{Array2, ArrayView2};

use super::{Gpu, Program, Tile};
use crate::graph::{Precision, Trace, Variables};
use crate::{Error, Result};

/// More than one tile and one turn of the loop, and ragged each way.
const ROWS: usize = 133;
const COLUMNS: usize = 70;
const DEPTH: usize = 72;

impl Gpu {
    /// This GPU with cooperative matrices, for graphs in mixed precision.
    ///
    /// They are experimental in wgpu, so they get a device of their own. The first call multiplies
    /// matrices whose product is known, and fails unless every value is exact.
    pub fn mixed(&self) -> Result<Self> {
        let mixed = self.mixed.get_or_init(|| self.probe()).clone().map_err(|reason| {
            let problem = format!("{} cannot use mixed precision: {reason}", self.adapter());
            Error::invalid(problem, "compute in f32")
        });
        mixed.map(|mut mixed| {
            mixed.options = self.options;
            mixed.cache_folder.clone_from(&self.cache_folder);
            mixed
        })
    }

    fn probe(&self) -> Result<Self, String> {
        let mut reason = "it has no cooperative matrices with f16 operands and f32 sums".to_owned();
        for matrices in self.adapter().claimed_matrices() {
            let attempt = self.adapter().open_for_mixed().and_then(|mut gpu| {
                gpu.cache_folder.clone_from(&self.cache_folder);
                gpu.own_target.matrices = Some(matrices);
                gpu.options.tile = Some(Tile::cooperative(gpu.own_target.class, matrices)[0]);
                Ok(multiplies_exactly(&gpu)?.then_some(gpu))
            });
            reason = match attempt {
                Ok(Some(gpu)) => return Ok(gpu),
                Ok(None) => "its cooperative matrices give wrong products".into(),
                Err(error) => error.to_string().lines().next().unwrap_or_default().into(),
            };
        }
        Err(reason)
    }
}

/// Small whole numbers, whose products and sums are exact, through each layout of the operands.
fn multiplies_exactly(gpu: &Gpu) -> Result<bool> {
    let whole =
        |seed: usize| move |(i, j): (usize, usize)| ((seed * i + j * j + i * j) % 23) as f32 - 11.0;
    let a = Array2::from_shape_fn((ROWS, DEPTH), whole(3));
    let b = Array2::from_shape_fn((COLUMNS, DEPTH), whole(5));
    // A shade too small, which only rounding to the nearest f16 undoes. The last value overflows.
    let mut fed = &a * (1.0 - 1.0 / 8192.0);
    fed[[ROWS - 1, DEPTH - 1]] = 1e5;

    let mut variables = Variables::new();
    let trace = Trace::new(&variables);
    let matrix =
        |it: ArrayView2<f32>| trace.data([it.nrows(), 1, 1, it.ncols()], it.iter().copied());
    let products = [
        matrix(fed.view()).times_transposed(matrix(b.view())),
        matrix(fed.t()).transposed_times(matrix(b.t())),
    ];
    let graph = trace.finish(&products)?.with_precision(Precision::Mixed, &mut variables);

    let mut program = Program::new(gpu, &graph, &variables)?;
    program.submit(&[])?;
    let expected = a.dot(&b.t());
    let right = |((row, _, _, column), &value): ((_, _, _, _), &f32)| match row + 1 {
        ROWS => !value.is_finite(),
        _ => value == expected[[row, column]],
    };
    Ok(program.receive()?.iter().flatten().all(|product| product.indexed_iter().all(right)))
}
