//! BatchNorm, its gradients and its running statistics.

use super::reduce::Reduction;
use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::pixel_quads;
use crate::gpu::shader::wgsl;
use crate::graph::{RunningMoments, Value};

impl Lowering<'_> {
    pub(super) fn moments(&mut self, x: Value, moments: &[Value]) -> Result<()> {
        self.reduce(Reduction {
            kernel: Kernel::new("batch norm moments", &[wgsl!("batch_norm/moments")])
                .bind_all(&self.named(&["mean", "variance"], moments)),
            tensors: self.named(&["x"], &[x]),
            segments: 1,
            columns: pixel_quads(self.shape(x)),
            partial_quads: 3,
        })
    }

    pub(super) fn normalize(&mut self, epsilon: f64, inputs: &[Value], y: Value) -> Result<()> {
        let kernel = Kernel::new("batch norm", &[wgsl!("batch_norm/normalize")])
            .constant("EPSILON", epsilon)
            .constant("CHANNELS", self.shape(y).channels)
            .bind_all(&self.named(&["mean", "variance", "scale", "shift"], &inputs[1..]));
        self.each_quad(kernel, &self.named(&["x", "y"], &[inputs[0], y]))
    }

    pub(super) fn normalize_sums(
        &mut self,
        epsilon: f64,
        inputs: &[Value],
        sums: &[Value],
    ) -> Result<()> {
        self.reduce(Reduction {
            kernel: Kernel::new("batch norm sums", &[wgsl!("batch_norm/sums")])
                .constant("EPSILON", epsilon)
                .bind_all(&self.named(&["mean", "variance"], &inputs[2..]))
                .bind_all(&self.named(&["dscale", "dshift"], sums)),
            tensors: self.named(&["dy", "x"], inputs),
            segments: 1,
            columns: pixel_quads(self.shape(inputs[0])),
            partial_quads: 2,
        })
    }

    pub(super) fn normalize_gradient(
        &mut self,
        epsilon: f64,
        inputs: &[Value],
        dx: Value,
    ) -> Result<()> {
        let vectors = self.named(&["mean", "variance", "scale", "dscale", "dshift"], &inputs[2..]);
        let kernel = Kernel::new("batch norm gradient", &[wgsl!("batch_norm/gradient")])
            .constant("EPSILON", epsilon)
            .constant("CHANNELS", self.shape(dx).channels)
            .constant("PIXELS", self.shape(dx).pixels())
            .bind_all(&vectors);
        self.each_quad(kernel, &self.named(&["dy", "x", "dx"], &[inputs[0], inputs[1], dx]))
    }

    pub(super) fn running_moments(&mut self, update: &RunningMoments) -> Result<()> {
        let kernel = Kernel::new("running moments", &[wgsl!("batch_norm/running_moments")])
            .constant("MOMENTUM", update.momentum)
            .constant("BESSEL", update.bessel);
        let names = ["mean", "variance", "running_mean", "running_variance"];
        self.each_quad(kernel, &self.named(&names, &[update.batch, update.running].concat()))
    }
}
