//! The distance to the nearest neighbours.

use super::reduce::{Partial, Reduction};
use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::shader::wgsl;
use crate::graph::Value;

impl Lowering<'_> {
    pub(super) fn nearest(
        &mut self,
        kernel: Kernel,
        neighbours: usize,
        squares: Value,
        means: Value,
    ) -> Result<()> {
        let shape = self.shape(squares);
        self.reduce(Reduction {
            kernel: kernel
                .file(wgsl!("nearest/mean_distance"))
                .constant("NEIGHBOURS", neighbours)
                .constant("CHANNELS", shape.channels)
                .bind("means", self.view(means)),
            tensors: self.named(&["squares"], &[squares]),
            segments: shape.batch,
            columns: 1,
            partial: Partial::Own((1 + neighbours).div_ceil(4)),
            sweep: None,
        })
    }
}
