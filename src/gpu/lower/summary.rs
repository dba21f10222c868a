//! Sums and smallest values.

use super::reduce::{Partial, Reduction};
use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::shader::wgsl;
use crate::graph::Value;

impl Lowering<'_> {
    pub(super) fn sum(&mut self, kernel: Kernel, x: Value, sums: Value) -> Result<()> {
        let (segments, sums) = (self.shape(sums).batch, self.view(sums));
        self.reduce(Reduction {
            kernel: kernel.file(wgsl!("summary/sum")).bind("sums", sums),
            tensors: self.named(&["x"], &[x]),
            segments,
            columns: sums.quads / segments,
            partial: Partial::Sum,
            sweep: None,
        })
    }

    pub(super) fn smallest(
        &mut self,
        kernel: Kernel,
        first: usize,
        inputs: &[Value],
        outputs: &[Value],
    ) -> Result<()> {
        let kept = self.shape(outputs[0]);
        self.reduce(Reduction {
            kernel: kernel
                .file(wgsl!("summary/smallest"))
                .constant("KEPT", kept.channels)
                .constant("FIRST_INDEX", first)
                .constant("CHANNELS", self.shape(inputs[0]).channels)
                .bind_all(&self.named(&["earlier_values", "earlier_indices"], &inputs[1..]))
                .bind_all(&self.named(&["values", "indices"], outputs)),
            tensors: self.named(&["candidates"], inputs),
            segments: kept.pixels(),
            columns: 1,
            partial: Partial::Own((1 + 2 * kept.channels).div_ceil(4)),
            sweep: None,
        })
    }
}
