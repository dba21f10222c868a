//! Reductions in a fixed order, in one dispatch or two.

use std::ops::Range;

use super::{Epilogue, Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::View;
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;

pub(super) const FEWEST_THREADS: usize = 32;
pub(super) const MOST_THREADS: usize = 256;
/// The workgroup memory that every adapter has.
const WORKGROUP_QUADS: usize = 1024;
/// Eight quads are one 128-byte cache line, and two the least that a GPU reads from one.
const TILE_COLUMNS: [usize; 3] = [8, 4, 2];
/// The terms that a thread takes before a second dispatch pays.
const MOST_TERMS: usize = 32;
/// The terms that a thread takes once there is a second dispatch.
const BLOCK_TERMS: usize = 8;

/// A reduction over the rows of tensors that are seen as (segments, rows, columns) quads.
pub(super) struct Reduction<'a> {
    /// Defines `term` and `finish`, and binds what those use besides `tensors`.
    pub kernel: Kernel,
    /// The buffers that `term` and `sweep` index, which all have one size.
    pub tensors: Vec<(&'static str, View)>,
    pub segments: usize,
    pub columns: usize,
    pub partial: Partial,
    /// If the kernel defines `sweep`, what that writes.
    pub sweep: Option<(&'static str, &'a Epilogue)>,
}

/// A partial result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Partial {
    Sum,
    Moments,
    /// The kernel defines a `Partial` of this many quads, and `merge`.
    Own(usize),
}

impl Kernel {
    /// Defines `merge_lanes` for a workgroup of `threads` that lie across this many columns.
    pub fn in_tree(self, threads: usize, columns: usize) -> Self {
        self.file(wgsl!("reduce/tree"))
            .constant("THREADS", threads)
            .constant("TILE_COLUMNS", columns)
            .constant("LEVELS", (threads / columns).ilog2().div_ceil(2) as usize)
    }
}

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, reduction: Reduction) -> Result<()> {
        let Reduction { mut kernel, tensors, segments, columns, partial, sweep } = reduction;
        let rows = tensors[0].1.quads / (segments * columns);
        let partial_quads;
        (kernel, partial_quads) = match partial {
            Partial::Sum => (kernel.file(wgsl!("reduce/sum")), 1),
            Partial::Moments => (kernel.file(wgsl!("reduce/moments")), 3),
            Partial::Own(quads) => (kernel, quads),
        };
        let threads = MOST_THREADS
            .min(1 << (WORKGROUP_QUADS / partial_quads).ilog2())
            .min(rows.next_power_of_two() * TILE_COLUMNS[0]);

        // The widest tile that does it all in one dispatch, or else the widest.
        let widths = TILE_COLUMNS.map(|width| width.min(columns.next_power_of_two()));
        let whole = widths.into_iter().find(|width| rows <= MOST_TERMS * threads / width);
        let tile_columns = whole.unwrap_or(widths[0]);
        let (lanes, tiles) = (threads / tile_columns, columns.div_ceil(tile_columns));
        // The square root gives both dispatches loops of one length, far below lavapipe's limit.
        let block_rows = rows.isqrt().max(BLOCK_TERMS * lanes).next_multiple_of(lanes);
        let block_rows = whole.map_or(block_rows, |_| rows);
        let block_rows = block_rows.min((self.binding_quads() / (2 * columns)).max(1));
        let blocks = rows.div_ceil(block_rows);

        if sweep.is_none() {
            kernel = kernel.file(wgsl!("reduce/no_sweep"));
        }
        let by_subgroups = self.target.subgroups && partial == Partial::Sum && columns == 1;
        let kernel = match by_subgroups {
            true => kernel
                .file(wgsl!("reduce/subgroups"))
                .constant("THREADS", threads)
                .constant("TILE_COLUMNS", 1),
            false => kernel.in_tree(threads, tile_columns),
        };
        let kernel = kernel
            .file(wgsl!("reduce/main"))
            .constant("ROWS", rows)
            .constant("COLUMNS", columns)
            .constant("BLOCK_ROWS", block_rows)
            .constant("BLOCKS", blocks)
            .constant("MERGING_BLOCKS", if sweep.is_some() { blocks } else { 1 });

        let start = |block| (block / blocks * rows + block % blocks * block_rows) * columns;
        let on_blocks = |kernel: &Kernel, part: Range<usize>| {
            let quads = start(part.start)..start(part.end);
            let window = |&(name, view): &(_, View)| (name, view.window(quads.clone()).0);
            let kernel = kernel
                .clone()
                .constant("FIRST_BLOCK", part.start)
                .constant("BASE", tensors[0].1.window(quads.clone()).1)
                .bind_all(&tensors.iter().map(window).collect::<Vec<_>>())
                .groups(part.len() * tiles);
            sweep.into_iter().fold(kernel, |kernel, (name, epilogue)| {
                epilogue.attach(kernel.bind_all(&[window(&(name, epilogue.result))]), quads.clone())
            })
        };
        let all = 0..segments * blocks;
        if blocks == 1 {
            let kernel = kernel.entry("reduce_whole");
            return self.dispatch_in_parts(all, &|part| on_blocks(&kernel, part));
        }
        let partials = self.buffer(segments * blocks * columns * partial_quads, Life::Passing)?;
        let [first, second] =
            [("reduce_blocks", "in blocks"), ("merge_blocks", "merged")].map(|(entry, name)| {
                kernel.clone().bind("partials", partials).entry(entry).named(name)
            });
        self.dispatch_in_parts(all.clone(), &|part| on_blocks(&first, part))?;
        if sweep.is_some() {
            return self.dispatch_in_parts(all, &|part| on_blocks(&second, part));
        }
        self.dispatch(
            second.constant("FIRST_BLOCK", 0).constant("BASE", 0).groups(segments * tiles),
        )
    }
}
