//! Joins a loader to the core of the matrix product that its tile asks for.

use std::ops::Range;

use super::Kernel;
use crate::gpu::Target;
use crate::gpu::Tile;
use crate::gpu::layout::View;
use crate::gpu::shader::{Constant, wgsl};
use crate::gpu::tile::{Core, Product};

/// The part of a product that one dispatch computes.
pub(super) struct Band {
    pub product: Product,
    pub first_row: usize,
    pub first_depth: usize,
    /// The quads of A, B and C that it touches.
    pub windows: [Range<usize>; 3],
}

pub(super) fn product(
    loader: Kernel,
    (tile, target): (Tile, &Target),
    band: Band,
    slices: usize,
    [a, b, c]: [View; 3],
) -> Kernel {
    let Band { product, first_row, first_depth, windows: [a_window, b_window, c_window] } = band;
    let ([tile_rows, tile_columns], [down, across]) = (tile.size(), tile.grid(product));
    with_core(loader.named(&format!("tile {}", tile.name())).file(wgsl!("gemm/core")), tile, target)
        .constant("THREADS", tile.threads())
        .constant("TILE_ROWS", tile_rows / 4)
        .constant("TILE_COLUMNS", tile_columns / 4)
        .constant("DEPTH_STEP", tile.depth_step)
        .constant("FIRST_ROW", first_row)
        .constant("END_ROW", first_row + product.rows)
        .constant("ROW_TILES", down)
        .constant("WHOLE_ROWS", product.rows.is_multiple_of(tile_rows))
        .constant("COLUMNS", product.columns)
        .constant("COLUMN_TILES", across)
        .constant("WHOLE_COLUMNS", product.columns.is_multiple_of(tile_columns))
        .constant("FIRST_DEPTH", first_depth)
        .constant("END_DEPTH", first_depth + product.depth)
        .constant("SLICE_DEPTH", product.depth.div_ceil(slices).next_multiple_of(tile.depth_step))
        .constant("PHASES", product.phases)
        // A band that continues the depth adds to what the bands before it wrote.
        .constant("ACCUMULATE", first_depth > 0)
        .bind_window("a", a, a_window)
        .bind_window("b", b, b_window)
        .bind_window("c", c, c_window)
        .groups(tile.count(product) * slices)
}

fn with_core(kernel: Kernel, tile: Tile, target: &Target) -> Kernel {
    let Tile { workers, blocks, depth_step, .. } = tile;
    let in_registers = |kernel: Kernel| {
        kernel
            .file(wgsl!("gemm/registers"))
            .constant("ROW_THREADS", workers[0])
            .constant("COLUMN_THREADS", workers[1])
            .constant("THREAD_ROWS", blocks[0])
            .constant("THREAD_COLUMNS", blocks[1])
    };
    match tile.core {
        Core::Direct => {
            let (threads, quads) = (tile.threads(), 4 * blocks[1]);
            let kernel = in_registers(kernel).file(wgsl!("gemm/direct"));
            if target.subgroup_size.map(usize::from) == Some(threads)
                && workers[1] == 1
                && quads.is_multiple_of(threads)
            {
                return kernel
                    .file(wgsl!("gemm/shuffled_columns"))
                    .constant("SHARE", quads / threads);
            }
            kernel.file(wgsl!("gemm/own_columns"))
        }
        Core::Staged => {
            let teams = tile.threads() / (workers[0] * workers[1]);
            in_registers(kernel)
                .file(wgsl!("gemm/loaders"))
                .file(wgsl!("gemm/staged"))
                .constant("TEAMS", teams)
                .constant("TEAM_DEPTH", depth_step / teams)
        }
        Core::Cooperative(matrices) => {
            let loads = tile.size().map(|side| (side * depth_step / 16).div_ceil(tile.threads()));
            kernel
                .file(wgsl!("gemm/loaders"))
                .file(wgsl!("gemm/cooperative"))
                .constant(
                    "COOPERATIVE_MATRIX",
                    Constant::Word(format!("coop_mat{0}x{0}", matrices.side)),
                )
                .constant("FRAGMENT", matrices.side)
                .constant("ROUND_FIRST", matrices.round_first)
                .constant("TEAMS", workers[0] * workers[1])
                .constant("COLUMN_TEAMS", workers[1])
                .constant("TEAM_ROWS", blocks[0])
                .constant("TEAM_COLUMNS", blocks[1])
                .constant("A_LOADS", loads[0])
                .constant("LOADS", loads[0] + loads[1])
        }
    }
}
