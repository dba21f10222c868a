//! The three passes of a convolution, as implicit matrix products.
//!
//! Work that is too large for one dispatch is split into bands: ranges of rows, numbered through
//! the whole batch, each of which touches one stretch of the input and one of the output.

use std::ops::Range;

use super::{Kernel, Lowering};
use crate::gpu::Tile;
use crate::gpu::layout::{View, pixel_quads, quads, quads_of_rows};
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;
use crate::gpu::tile::Product;
use crate::graph::{Convolution, Pass, Value};
use crate::{Error, Result};

/// The most depth that one thread may loop over: lavapipe ends loops after 65,535 turns.
const DEEPEST_LOOP: usize = 4 * 65_000;

/// One band of a pass, as a product.
struct Band {
    product: Product,
    first_row: usize,
    first_depth: usize,
    /// The quads of A, B and C that it touches.
    windows: [Range<usize>; 3],
}

impl Band {
    /// How many rows a pass has to split: the output's, or for the input gradient, its cells'.
    fn rows(convolution: &Convolution, pass: Pass) -> usize {
        let Convolution { filter, input, output } = convolution;
        match pass {
            Pass::Forward | Pass::WeightGradient => output.batch * output.height,
            Pass::InputGradient => input.batch * input.height.div_ceil(filter.stride[0]),
        }
    }

    fn new(convolution: &Convolution, pass: Pass, rows: Range<usize>) -> Self {
        let Convolution { filter, input, output } = *convolution;
        let weights = 0..quads(convolution.weights());
        if pass == Pass::InputGradient {
            let cells = [0, 1].map(|axis| input.extent()[axis].div_ceil(filter.stride[axis]));
            let taps = [0, 1].map(|axis| filter.kernel[axis].div_ceil(filter.stride[axis]));
            let input_row = |row| row / cells[0] * input.height + row % cells[0] * filter.stride[0];
            let input_rows = input_row(rows.start)..input_row(rows.end);
            let dy = quads_of_rows(output, convolution.output_rows(input_rows.clone()));
            let product = Product {
                rows: rows.len() * cells[1],
                columns: input.channels,
                depth: taps[0] * taps[1] * 4 * pixel_quads(output),
                phases: filter.stride[0] * filter.stride[1],
            };
            let windows = [dy, weights, quads_of_rows(input, input_rows)];
            return Self { product, first_row: rows.start * cells[1], first_depth: 0, windows };
        }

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
        convolution: Convolution,
        pass: Pass,
        operands: &[Value],
        result: Value,
    ) -> Result<()> {
        let all_rows = 0..Band::rows(&convolution, pass);
        let whole = Band::new(&convolution, pass, all_rows.clone()).product;
        let tile = self.target.tile.unwrap_or_else(|| Tile::choose(self.target.class, whole));

        let [a, b, c] = [operands[0], operands[1], result].map(|value| self.view(value));
        let slices = tile.slices(whole).min(self.binding_quads() / c.quads).max(1);
        if whole.depth.div_ceil(slices) > DEEPEST_LOOP {
            let depth = whole.depth;
            return Err(Error::TooLarge(format!(
                "a convolution sums {depth} terms for each value"
            )));
        }
        let sums = if slices > 1 { self.buffer(slices * c.quads, Life::Passing)? } else { c };

        self.dispatch_in_parts(all_rows.clone(), &|rows| {
            let share = rows.len() as f64 / all_rows.len() as f64;
            let mut band = Band::new(&convolution, pass, rows);
            if slices > 1 {
                band.windows[2] = 0..sums.quads;
            }
            product(loader(&convolution, pass, tile, &band), tile, band, slices, [a, b, sums])
                .constant("C_QUADS", c.quads)
                .flops(share * convolution.flops())
        })?;
        if slices > 1 {
            let kernel = Kernel::new("sum slices", &[wgsl!("gemm/sum_slices")])
                .constant("SLICES", slices)
                .constant("C_QUADS", c.quads)
                .bind("slices", sums);
            self.each_quad(kernel, &[("c", c)])?;
        }
        Ok(())
    }
}

/// The part of the kernel that knows it is a convolution.
fn loader(convolution: &Convolution, pass: Pass, tile: Tile, band: &Band) -> Kernel {
    let Convolution { filter, input, output } = *convolution;
    let (name, file) = match pass {
        Pass::Forward => ("forward", wgsl!("convolution/forward")),
        Pass::InputGradient => ("input gradient", wgsl!("convolution/input_gradient")),
        Pass::WeightGradient => ("weight gradient", wgsl!("convolution/weight_gradient")),
    };
    let equal_phases = (0..2).all(|axis| filter.kernel[axis].is_multiple_of(filter.stride[axis]));
    let whole_depth = band.product.depth.is_multiple_of(tile.depth_step())
        && (equal_phases || pass != Pass::InputGradient);
    let name = format!("convolution {name} {input} to {output}, tile {}", tile.name);
    Kernel::new(name, &[wgsl!("convolution/geometry"), file])
        .geometry(convolution)
        .constant("INPUT_QUADS", pixel_quads(input))
        .constant("OUTPUT_QUADS", pixel_quads(output))
        .constant("OUTPUT_CHANNELS", output.channels)
        .constant("WHOLE_DEPTH", whole_depth)
}

/// Completes a loader with the matrix product's core.
fn product(loader: Kernel, tile: Tile, band: Band, slices: usize, [a, b, c]: [View; 3]) -> Kernel {
    let Band { product, first_row, first_depth, windows: [a_window, b_window, c_window] } = band;
    let ([tile_rows, tile_columns], [down, across]) = (tile.size(), tile.grid(product));
    loader
        .file(wgsl!("gemm/core"))
        .file(if tile.staged { wgsl!("gemm/staged") } else { wgsl!("gemm/direct") })
        .constant("ROW_THREADS", tile.threads[0])
        .constant("COLUMN_THREADS", tile.threads[1])
        .constant("THREAD_ROWS", tile.blocks[0])
        .constant("THREAD_COLUMNS", tile.blocks[1])
        .constant("DEPTH_STEP", tile.depth_step())
        .constant("FIRST_ROW", first_row)
        .constant("END_ROW", first_row + product.rows)
        .constant("ROW_TILES", down)
        .constant("WHOLE_ROWS", product.rows.is_multiple_of(tile_rows))
        .constant("COLUMNS", product.columns)
        .constant("COLUMN_TILES", across)
        .constant("WHOLE_COLUMNS", product.columns.is_multiple_of(tile_columns))
        .constant("FIRST_DEPTH", first_depth)
        .constant("END_DEPTH", first_depth + product.depth)
        .constant("SLICE_DEPTH", product.depth.div_ceil(slices).next_multiple_of(tile.depth_step()))
        .constant("PHASES", product.phases)
        // A band that continues the depth adds to what the bands before it wrote.
        .constant("ACCUMULATE", first_depth > 0)
        .bind_window("a", a, a_window)
        .bind_window("b", b, b_window)
        .bind_window("c", c, c_window)
        .groups(tile.count(product) * slices)
}
