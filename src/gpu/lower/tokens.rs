//! A transformer's operations on the pixels of each frame.

use std::ops::Range;

use super::reduce::{Partial, Reduction};
use super::{Epilogue, Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::{View, pixel_quads, quads};
use crate::gpu::shader::wgsl;
use crate::graph::{Node, Value};

/// The queries in a workgroup of attention.
const THREADS: usize = 64;

impl Lowering<'_> {
    pub(super) fn standardize(
        &mut self,
        kernel: Kernel,
        (centre, epsilon): (bool, f64),
        x: Value,
        epilogue: &Epilogue,
    ) -> Result<()> {
        self.reduce(Reduction {
            kernel: kernel
                .file(wgsl!("tokens/standardize"))
                .constant("CENTRE", centre)
                .constant("EPSILON", epsilon)
                .constant("CHANNELS", epilogue.shape.channels),
            tensors: self.named(&["x"], &[x]),
            segments: epilogue.shape.pixels(),
            columns: 1,
            partial: Partial::Moments,
            sweep: Some(("y", epilogue)),
        })
    }

    pub(super) fn attend(&mut self, kernel: Kernel, heads: usize, node: &Node) -> Result<()> {
        let (shape, y) = (self.shape(node.outputs[0]), self.view(node.outputs[0]));
        let (blocks, frame_quads) = (shape.frame_pixels().div_ceil(THREADS), y.quads / shape.batch);
        let block_flops = node.flops(self.graph) / (shape.batch * blocks) as f64;
        let operands = self.named(&["queries", "keys", "values"], &node.inputs);
        let kernel = kernel
            .file(wgsl!("tokens/attention"))
            .constant("THREADS", THREADS)
            .constant("TOKENS", shape.frame_pixels())
            .constant("HEADS", heads)
            .constant("HEAD_QUADS", pixel_quads(shape) / heads)
            .constant("SCALE", (heads as f64 / shape.channels as f64).sqrt());
        self.dispatch_in_parts(0..shape.batch * blocks, &|part| {
            let frames = part.start / blocks * frame_quads..part.end.div_ceil(blocks) * frame_quads;
            let window = |&(name, view): &(_, View)| (name, view.window(frames.clone()).0);
            kernel
                .clone()
                .constant("FIRST_BLOCK", part.start)
                .bind_all(&operands.iter().map(window).collect::<Vec<_>>())
                .bind_window("y", y, frames.clone())
                .groups(part.len() * heads)
                .flops(part.len() as f64 * block_flops)
        })
    }

    pub(super) fn shift(
        &mut self,
        kernel: Kernel,
        by: isize,
        x: Value,
        epilogue: &Epilogue,
    ) -> Result<()> {
        let (from, to, x) = (self.shape(x), epilogue.shape, self.view(x));
        let [from_quads, to_quads] = [from, to].map(|shape| quads(shape) / shape.batch);
        let kernel = kernel
            .file(wgsl!("tokens/shift"))
            .constant("QUADS", pixel_quads(to))
            .constant("FROM", from.frame_pixels())
            .constant("TO", to.frame_pixels())
            .constant("SKIPPED", by.min(0).unsigned_abs())
            .constant("INSERTED", by.max(0).unsigned_abs());
        self.each_value(&[], epilogue, &|part: Range<usize>| {
            let frames =
                part.start / to_quads * from_quads..part.end.div_ceil(to_quads) * from_quads;
            kernel.clone().bind_window("x", x, frames)
        })
    }
}
