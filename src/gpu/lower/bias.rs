//! A term that repeats over pixels or frames, and its gradient.

use super::reduce::Reduction;
use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::shader::wgsl;
use crate::graph::Value;

impl Lowering<'_> {
    pub(super) fn add_bias(&mut self, inputs: &[Value], y: Value) -> Result<()> {
        let bias = self.view(inputs[1]);
        let kernel = Kernel::new("bias", &[wgsl!("bias/add")])
            .constant("BIAS_QUADS", bias.quads)
            .bind("bias", bias);
        self.each_quad(kernel, &self.named(&["x", "y"], &[inputs[0], y]))
    }

    pub(super) fn bias_gradient(&mut self, dy: Value, dbias: Value) -> Result<()> {
        let dbias = self.view(dbias);
        self.reduce(Reduction {
            kernel: Kernel::new("bias gradient", &[wgsl!("reduce/sum"), wgsl!("bias/gradient")])
                .bind("dbias", dbias),
            tensors: self.named(&["dy"], &[dy]),
            segments: 1,
            columns: dbias.quads,
            partial_quads: 1,
        })
    }
}
