//! Max-pooling and its inverse.

use std::ops::Range;

use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::{ALIGNMENT, pixel_quads, quads_of_rows};
use crate::gpu::shader::wgsl;
use crate::graph::{Convolution, Pooling, Value};

impl Lowering<'_> {
    pub(super) fn pool(
        &mut self,
        windows: Convolution,
        direction: Pooling,
        inputs: &[Value],
        result: Value,
    ) -> Result<()> {
        let Convolution { input, output, .. } = windows;
        let (values, guide) = (self.view(inputs[0]), self.view(inputs[1]));
        let row_quads = quads_of_rows(self.shape(result), 0..1).end;
        let kernel_for = |part: Range<usize>| {
            let rows = part.start / row_quads..part.end.div_ceil(row_quads);
            let (name, file, small_rows) = match direction {
                Pooling::Gather => ("pool gather", wgsl!("pool/gather"), rows),
                Pooling::Scatter => {
                    ("pool scatter", wgsl!("pool/scatter"), windows.output_rows(rows))
                }
            };
            let searched = quads_of_rows(input, windows.input_rows(small_rows.clone()));
            let read = match direction {
                Pooling::Gather => searched.clone(),
                Pooling::Scatter => quads_of_rows(output, small_rows),
            };
            Kernel::new(name, &[wgsl!("pool/argmax"), file])
                .geometry(&windows)
                .constant("QUADS", pixel_quads(input))
                .bind_window("guide", guide, searched)
                .bind_window("values", values, read)
        };
        self.each_quad_in_units(&self.named(&["result"], &[result]), ALIGNMENT, &kernel_for)
    }
}
