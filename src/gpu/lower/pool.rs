//! Max-pooling and its inverse.

use std::ops::Range;

use super::{Epilogue, Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::{pixel_quads, quads_of_rows};
use crate::gpu::shader::wgsl;
use crate::graph::{Convolution, Pooling, Value};

impl Lowering<'_> {
    pub(super) fn pool(
        &mut self,
        kernel: Kernel,
        windows: Convolution,
        direction: Pooling,
        inputs: &[Value],
        epilogue: &Epilogue,
    ) -> Result<()> {
        let Convolution { input, output, .. } = windows;
        let (values, guide) = (self.view(inputs[0]), self.view(inputs[1]));
        let row_quads = quads_of_rows(epilogue.shape, 0..1).end;
        let kernel_for = |part: Range<usize>| {
            let rows = part.start / row_quads..part.end.div_ceil(row_quads);
            let (file, small_rows) = match direction {
                Pooling::Gather => (wgsl!("pool/gather"), rows),
                Pooling::Scatter => (wgsl!("pool/scatter"), windows.output_rows(rows)),
            };
            let searched = quads_of_rows(input, windows.input_rows(small_rows.clone()));
            let read = match direction {
                Pooling::Gather => searched.clone(),
                Pooling::Scatter => quads_of_rows(output, small_rows),
            };
            kernel
                .clone()
                .file(wgsl!("pool/argmax"))
                .file(file)
                .geometry(&windows)
                .constant("QUADS", pixel_quads(input))
                .bind_window("guide", guide, searched)
                .bind_window("values", values, read)
        };
        self.each_value(&[], epilogue, &kernel_for)
    }
}
