//! Reductions in a fixed order, in one dispatch or two.

use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::View;
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;

const THREADS: usize = 64;
/// Eight quads are one 128-byte cache line.
const WIDEST_TILE: usize = 8;
/// The terms that a thread takes before a second dispatch pays.
const FEWEST_TERMS: usize = 32;

/// A reduction over the rows of tensors that are seen as (segments, rows, columns) quads.
pub(super) struct Reduction {
    /// Defines `Partial`, `term`, `merge` and `finish`, and binds all but `tensors`.
    pub kernel: Kernel,
    /// The buffers that `term` indexes, which all have one size.
    pub tensors: Vec<(&'static str, View)>,
    pub segments: usize,
    pub columns: usize,
    /// The size of `Partial`.
    pub partial_quads: usize,
}

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, reduction: Reduction) -> Result<()> {
        let Reduction { kernel, tensors, segments, columns, partial_quads } = reduction;
        let rows = tensors[0].1.quads / (segments * columns);
        let tile_columns = columns.next_power_of_two().min(WIDEST_TILE);
        let (lanes, tiles) = (THREADS / tile_columns, columns.div_ceil(tile_columns));
        // The square root gives both dispatches loops of one length, far below lavapipe's limit.
        let block_rows = rows.isqrt().max(FEWEST_TERMS * lanes).next_multiple_of(lanes);
        let block_rows = block_rows.min((self.binding_quads() / (2 * columns)).max(1));
        let blocks = rows.div_ceil(block_rows);

        let mut kernel = kernel
            .file(wgsl!("reduce/main"))
            .constant("THREADS", THREADS)
            .constant("ROWS", rows)
            .constant("COLUMNS", columns)
            .constant("TILE_COLUMNS", tile_columns)
            .constant("BLOCK_ROWS", block_rows)
            .constant("BLOCKS", blocks)
            .entry("reduce_whole");
        if blocks > 1 {
            let partials =
                self.buffer(segments * blocks * columns * partial_quads, Life::Passing)?;
            kernel = kernel.bind("partials", partials).entry("reduce_blocks");
        }

        let start = |block| (block / blocks * rows + block % blocks * block_rows) * columns;
        self.dispatch_in_parts(0..segments * blocks, &|part| {
            let window = |view: View| view.window(start(part.start)..start(part.end));
            let windows: Vec<_> = tensors.iter().map(|&(name, it)| (name, window(it).0)).collect();
            kernel
                .clone()
                .constant("FIRST_BLOCK", part.start)
                .constant("BASE", window(tensors[0].1).1)
                .bind_all(&windows)
                .groups(part.len() * tiles)
        })?;
        if blocks > 1 {
            let merge = kernel.constant("FIRST_BLOCK", 0).constant("BASE", 0).entry("merge_blocks");
            self.dispatch(merge.groups(segments * tiles))?;
        }
        Ok(())
    }
}
