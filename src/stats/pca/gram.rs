//! Multiplies by the Gram matrix of centred points `X`, on the device, without forming it.
//!
//! It is `XᵀX` or `XXᵀ`, whichever is smaller, scaled so that its eigenvalues sum to one. Either is
//! a sum over chunks of `X`'s longer side, so one chunk at a time is centred, uploaded and used for
//! both products, and the chunks' results are added in `f64`.

use std::ops::Range;

use nalgebra::DMatrix;
use ndarray::{Array2, Array4, ArrayView2, Axis, azip, s};
use rayon::prelude::*;

use crate::graph::{Feed, Init, Role, Trace, Variable, Variables};
use crate::stats::points::Moments;
use crate::{Device, Program, Result};

/// The values in a chunk, which then stays in a CPU's cache between its two products.
const CHUNK_VALUES: usize = 1 << 20;
/// The least of the longer side that a chunk takes.
const THINNEST_CHUNK: usize = 64;

pub(super) struct Gram<'a> {
    points: ArrayView2<'a, f32>,
    moments: &'a Moments,
    /// Whether there are more features than points, so that the Gram matrix is `XXᵀ`.
    wide: bool,
    chunk: Array2<f32>,
    stride: usize,
    program: Program,
    /// The vectors to multiply: one a column if `wide`, and otherwise one a row.
    vectors: (Variable, [usize; 4]),
    /// If `wide`, each block of vectors `V` so far, with `VᵀX`.
    history: Vec<(DMatrix<f64>, Array2<f32>)>,
}

impl<'a> Gram<'a> {
    /// Prepares to multiply up to `width` vectors at a time.
    pub fn new(
        device: &Device,
        points: ArrayView2<'a, f32>,
        moments: &'a Moments,
        width: usize,
    ) -> Result<Self> {
        let (count, features) = points.dim();
        let (wide, short, long) = (features > count, count.min(features), count.max(features));
        let step =
            (CHUNK_VALUES / short).max(THINNEST_CHUNK).next_multiple_of(THINNEST_CHUNK).min(long);
        let chunk = Array2::zeros(if wide { (count, step) } else { (step, features) });

        let mut variables = Variables::new();
        let shape = if wide { [count, 1, 1, width] } else { [width, 1, 1, features] };
        let variable = variables.declare("vectors", shape, Role::Statistic, Init::Constant(0.0));
        let trace = Trace::new(&variables);
        let (x, vectors) =
            (trace.input([chunk.nrows(), 1, 1, chunk.ncols()]), trace.variable(variable));
        let outputs = if wide {
            let directions = vectors.transposed_times(x);
            vec![x.times_transposed(directions), directions]
        } else {
            vec![x.times_transposed(vectors).transposed_times(x)]
        };
        let program = device.compile(&trace.finish(&outputs)?, &variables)?;
        Ok(Self {
            points,
            moments,
            wide,
            chunk,
            program,
            vectors: (variable, shape),
            stride: 1,
            history: Vec::new(),
        })
    }

    /// Uses only every `stride`-th chunk from now on, which gives a multiple of an estimate.
    pub fn restart(&mut self, stride: usize) {
        self.stride = stride;
        self.history.clear();
    }

    /// The Gram matrix times each column. The columns given since a restart must be orthonormal.
    pub fn times(&mut self, vectors: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let wide = self.wide;
        let index =
            |entry, vector| if wide { [entry, 0, 0, vector] } else { [vector, 0, 0, entry] };
        let mut values = Array4::zeros(self.vectors.1);
        for (entry, vector) in ndarray::indices(vectors.shape()) {
            values[index(entry, vector)] = vectors[(entry, vector)] as f32;
        }
        self.program.write(self.vectors.0, values.view())?;

        let mut sum = Array4::<f64>::zeros(self.vectors.1);
        let mut directions =
            Array2::zeros((vectors.ncols(), if wide { self.points.ncols() } else { 0 }));
        self.for_each_chunk(|part, outputs| {
            azip!((sum in &mut sum, &term in &outputs[0]) *sum += f64::from(term));
            if wide {
                let found = outputs[1].slice(s![..vectors.ncols(), 0, 0, ..part.len()]);
                directions.slice_mut(s![.., part]).assign(&found);
            }
        })?;
        self.history.extend(wide.then(|| (vectors.clone(), directions)));
        Ok(DMatrix::from_fn(vectors.nrows(), vectors.ncols(), |entry, vector| {
            sum[index(entry, vector)]
        }))
    }

    /// The direction among the features, as a row, that each eigenvector stands for.
    pub fn directions(&self, eigenvectors: &DMatrix<f64>) -> Array2<f32> {
        let rows_of = |columns: &DMatrix<f64>| {
            Array2::from_shape_fn((columns.ncols(), columns.nrows()), |(row, column)| {
                columns[(column, row)] as f32
            })
        };
        if !self.wide {
            return rows_of(eigenvectors);
        }
        // An eigenvector is a combination of the vectors multiplied, so this needs no further pass.
        let mut sum = Array2::zeros((eigenvectors.ncols(), self.points.ncols()));
        for (vectors, directions) in &self.history {
            sum += &rows_of(&vectors.tr_mul(eigenvectors)).dot(directions);
        }
        sum
    }

    /// Runs every chunk, and gives `collect` each one's part of the longer side and its outputs.
    fn for_each_chunk(
        &mut self,
        mut collect: impl FnMut(Range<usize>, &[Array4<f32>]),
    ) -> Result<()> {
        let axis = Axis(usize::from(self.wide));
        let (long, step) = (self.points.len_of(axis), self.chunk.len_of(axis));
        let parts: Vec<_> = (0..long)
            .step_by(step * self.stride)
            .map(|start| start..long.min(start + step))
            .collect();
        // The next chunk is centred while the device works on the one before.
        for turn in 0..=parts.len() {
            if let Some(part) = parts.get(turn) {
                self.centre(part.clone());
                self.program
                    .submit(&[Feed::Floats(self.chunk.as_slice().expect("it is contiguous"))])?;
            }
            if let Some(finished) = turn.checked_sub(1) {
                collect(
                    parts[finished].clone(),
                    &self.program.receive()?.expect("it was submitted"),
                );
            }
        }
        Ok(())
    }

    /// Fills the chunk with this part of the longer side, and with zeros past the end.
    fn centre(&mut self, part: Range<usize>) {
        let (count, features) = self.points.dim();
        let (rows, columns) = if self.wide { (0..count, part) } else { (part, 0..features) };
        let source = self.points.slice(s![rows, columns.clone()]);
        let (mean, scale) =
            (self.moments.mean.slice(s![columns]), self.moments.spread.sqrt().recip() as f32);
        if source.dim() != self.chunk.dim() {
            self.chunk.fill(0.0);
        }
        let width = self.chunk.ncols();
        let rows = self.chunk.as_slice_mut().expect("it is contiguous").par_chunks_mut(width);
        rows.take(source.nrows()).enumerate().with_min_len(64).for_each(|(row, target)| {
            let (target, scale) = (&mut target[..mean.len()], scale);
            azip!((target in target, &x in source.row(row), &mean in mean) *target = (x - mean) * scale);
        });
    }
}
