//! The gradient of a term that repeats over pixels or frames.

use super::reduce::{Partial, Reduction};
use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::shader::wgsl;
use crate::graph::Value;

impl Lowering<'_> {
    pub(super) fn bias_gradient(&mut self, kernel: Kernel, dy: Value, dbias: Value) -> Result<()> {
        let dbias = self.view(dbias);
        self.reduce(Reduction {
            kernel: kernel.file(wgsl!("bias/gradient")).bind("dbias", dbias),
            tensors: self.named(&["dy"], &[dy]),
            segments: 1,
            columns: dbias.quads,
            partial: Partial::Sum,
            sweep: None,
        })
    }
}
