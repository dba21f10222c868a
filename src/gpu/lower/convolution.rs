//! The three passes of a convolution, as implicit matrix products.
//!
//! Work that is too large for one dispatch is split into bands: ranges of rows, numbered through
//! the whole batch, each of which touches one stretch of the input and one of the output.

use std::ops::Range;

use super::gemm::{Band, product};
use super::{Epilogue, Kernel, Lowering};
use crate::gpu::Tile;
use crate::gpu::layout::{pixel_quads, quads, quads_of_rows};
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;
use crate::gpu::tile::Product;
use crate::graph::{Convolution, Pass, Precision, Value};
use crate::{Error, Result};

/// The most depth that one thread may loop over: lavapipe ends loops after 65,535 turns.
const DEEPEST_LOOP: usize = 4 * 65_000;

/// An input gradient with fewer channels than this makes its phases the columns of one product.
const THIN_CHANNELS: usize = 16;

fn is_thin(convolution: &Convolution) -> bool {
    convolution.input.channels < THIN_CHANNELS && convolution.filter.stride != [1, 1]
}

/// How far an input gradient's cells start before the frame, and how many there are.
fn cells(convolution: &Convolution, axis: usize) -> (usize, usize) {
    let Convolution { filter, input, .. } = convolution;
    let shift = if is_thin(convolution) { filter.padding[axis] % filter.stride[axis] } else { 0 };
    (shift, (input.extent()[axis] + shift).div_ceil(filter.stride[axis]))
}

impl Band {
    /// How many rows a pass has to split: the output's, or for the input gradient, its cells'.
    fn rows(convolution: &Convolution, pass: Pass) -> usize {
        let output = convolution.output;
        output.batch
            * if pass == Pass::InputGradient { cells(convolution, 0).1 } else { output.height }
    }

    fn of_cells(convolution: &Convolution, rows: Range<usize>) -> Self {
        let Convolution { filter, input, output } = *convolution;
        let ((shift, down), (_, across)) = (cells(convolution, 0), cells(convolution, 1));
        let taps = [0, 1].map(|axis| filter.kernel[axis].div_ceil(filter.stride[axis]));
        let top = |row: usize| row % down * filter.stride[0];
        let input_row = |row| row / down * input.height + top(row).saturating_sub(shift);
        // A row of cells reads from the row of dY under its last pixel back to that under its first.
        let output_row = |row, reach: usize, back| {
            let y = ((top(row) + reach + filter.padding[0] - shift) / filter.stride[0] + 1)
                .saturating_sub(back);
            row / down * output.height + y.min(output.height)
        };
        let dy_rows =
            output_row(rows.start, 0, taps[0])..output_row(rows.end - 1, filter.stride[0] - 1, 0);

        let phases = filter.stride[0] * filter.stride[1];
        let (columns, phases) = match is_thin(convolution) {
            true => (phases * 4 * pixel_quads(input), 1),
            false => (input.channels, phases),
        };
        let depth = taps[0] * taps[1] * 4 * pixel_quads(output);
        Self {
            product: Product { rows: rows.len() * across, columns, depth, phases },
            first_row: rows.start * across,
            first_depth: 0,
            windows: [
                quads_of_rows(output, dy_rows),
                0..quads(convolution.weights()),
                quads_of_rows(input, input_row(rows.start)..input_row(rows.end)),
            ],
        }
    }

    fn new(convolution: &Convolution, pass: Pass, rows: Range<usize>) -> Self {
        if pass == Pass::InputGradient {
            return Self::of_cells(convolution, rows);
        }
        let Convolution { input, output, .. } = *convolution;
        let weights = 0..quads(convolution.weights());
        let (first_pixel, pixels) = (rows.start * output.width, rows.len() * output.width);
        let patch = 4 * weights.len() / output.channels;
        let (x, y) = (
            quads_of_rows(input, convolution.input_rows(rows.clone())),
            quads_of_rows(output, rows),
        );
        if pass == Pass::Forward {
            let product =
                Product { rows: pixels, columns: output.channels, depth: patch, phases: 1 };
            Self { product, first_row: first_pixel, first_depth: 0, windows: [x, weights, y] }
        } else {
            let product =
                Product { rows: output.channels, columns: patch, depth: pixels, phases: 1 };
            Self { product, first_row: 0, first_depth: first_pixel, windows: [y, x, weights] }
        }
    }
}

impl Lowering<'_> {
    pub(super) fn convolve(
        &mut self,
        kernel: Kernel,
        convolution: Convolution,
        pass: Pass,
        operands: &[Value],
        epilogue: &Epilogue,
    ) -> Result<()> {
        let all_rows = 0..Band::rows(&convolution, pass);
        let whole = Band::new(&convolution, pass, all_rows.clone()).product;
        let matrices = self.target.matrices.filter(|_| self.graph.precision() == Precision::Mixed);
        let best = || Tile::choose(self.target.class(), matrices, whole);
        let tile = self.target.forced_tile()?.unwrap_or_else(best);

        let (a, b, c) = (self.view(operands[0]), self.view(operands[1]), epilogue.result);
        let slices = tile.slices(whole).min(self.binding_quads() / c.quads).max(1);
        if whole.depth.div_ceil(slices) > DEEPEST_LOOP {
            let depth = whole.depth;
            return Err(Error::TooLarge(format!(
                "a convolution sums {depth} terms for each value"
            )));
        }
        let sums = if slices > 1 { self.buffer(slices * c.quads, Life::Passing)? } else { c };

        let target = self.target;
        self.dispatch_in_parts(all_rows.clone(), &|rows| {
            let share = rows.len() as f64 / all_rows.len() as f64;
            let mut band = Band::new(&convolution, pass, rows);
            let loader = loader(kernel.clone(), &convolution, pass, tile, &band);
            let loader = if slices == 1 && band.first_depth + band.product.depth == whole.depth {
                epilogue.attach(loader, band.windows[2].clone())
            } else {
                Epilogue::postponed(loader)
            };
            if slices > 1 {
                band.windows[2] = 0..sums.quads;
            }
            product(loader, (tile, target), band, slices, [a, b, sums])
                .constant("C_QUADS", c.quads)
                .flops(share * convolution.flops())
        })?;
        if slices > 1 {
            let kernel = kernel
                .named(&format!("sum of {slices} slices"))
                .file(wgsl!("gemm/sum_slices"))
                .constant("SLICES", slices)
                .constant("C_QUADS", c.quads)
                .bind("slices", sums);
            self.each_value(&[], epilogue, &|_| kernel.clone())?;
        }
        Ok(())
    }
}

/// The part of the kernel that knows it is a convolution.
fn loader(
    kernel: Kernel,
    convolution: &Convolution,
    pass: Pass,
    tile: Tile,
    band: &Band,
) -> Kernel {
    let Convolution { filter, input, output } = *convolution;
    let file = match pass {
        Pass::Forward => wgsl!("convolution/forward"),
        Pass::InputGradient if is_thin(convolution) => wgsl!("convolution/thin_input_gradient"),
        Pass::InputGradient => wgsl!("convolution/input_gradient"),
        Pass::WeightGradient => wgsl!("convolution/weight_gradient"),
    };
    let equal_phases = (0..2).all(|axis| filter.kernel[axis].is_multiple_of(filter.stride[axis]));
    let whole_depth = band.product.depth.is_multiple_of(tile.depth_step)
        && (equal_phases || is_thin(convolution) || pass != Pass::InputGradient);
    kernel
        .file(wgsl!("convolution/geometry"))
        .file(file)
        .geometry(convolution)
        .constant("INPUT_QUADS", pixel_quads(input))
        .constant("OUTPUT_QUADS", pixel_quads(output))
        .constant("OUTPUT_CHANNELS", output.channels)
        .constant("WHOLE_DEPTH", whole_depth)
}
