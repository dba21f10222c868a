//! How tensors lie in GPU buffers: channels padded with zeros to quads of four floats.

use std::ops::Range;

use ndarray::Array4;

use crate::graph::Shape;

/// The bytes in a quad.
pub(super) const QUAD_BYTES: usize = 16;
/// A binding starts at a multiple of this many quads: the 256 bytes that every adapter accepts.
pub(super) const ALIGNMENT: usize = 16;

/// A stretch of one of a plan's buffers, in quads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct View {
    pub buffer: usize,
    pub start: usize,
    pub quads: usize,
}

impl View {
    /// The smallest part that can be bound and holds `range`, and where that part starts.
    pub fn window(self, range: Range<usize>) -> (Self, usize) {
        let base = range.start.min(self.quads - 1) / ALIGNMENT * ALIGNMENT;
        let quads = range.end.clamp(base + 1, self.quads) - base;
        (Self { buffer: self.buffer, start: self.start + base, quads }, base)
    }

    pub fn offset(self) -> u64 {
        (self.start * QUAD_BYTES) as u64
    }

    pub fn bytes(self) -> u64 {
        (self.quads * QUAD_BYTES) as u64
    }
}

/// The quads in one pixel.
pub(super) fn pixel_quads(shape: Shape) -> usize {
    shape.channels.div_ceil(4)
}

/// The quads in a whole tensor.
pub(super) fn quads(shape: Shape) -> usize {
    shape.pixels() * pixel_quads(shape)
}

/// The quads in these rows, which are numbered through the whole batch.
pub(super) fn quads_of_rows(shape: Shape, rows: Range<usize>) -> Range<usize> {
    let row_quads = shape.width * pixel_quads(shape);
    rows.start * row_quads..rows.end * row_quads
}

pub(super) fn pad(values: &[f32], shape: Shape) -> Vec<f32> {
    let mut padded = vec![0.0; 4 * quads(shape)];
    let pixels = padded.chunks_mut(4 * pixel_quads(shape)).zip(values.chunks(shape.channels));
    pixels.for_each(|(padded, pixel)| padded[..pixel.len()].copy_from_slice(pixel));
    padded
}

pub(super) fn unpad(padded: &[f32], shape: Shape) -> Array4<f32> {
    let pixels = padded.chunks(4 * pixel_quads(shape)).take(shape.pixels());
    let mut values = Vec::with_capacity(shape.size());
    pixels.for_each(|pixel| values.extend_from_slice(&pixel[..shape.channels]));
    Array4::from_shape_vec(shape.dimensions(), values).expect("the buffer holds the whole tensor")
}
