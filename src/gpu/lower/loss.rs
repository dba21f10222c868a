//! Losses, and the softmax that cross-entropy is built from.

use super::reduce::{Partial, Reduction};
use super::{Epilogue, Kernel, Lowering};
use crate::gpu::layout::{ALIGNMENT, pixel_quads, quads};
use crate::gpu::shader::wgsl;
use crate::graph::{Loss, Value};
use crate::{Error, Result};

/// One thread loops over a pixel three times, and lavapipe ends loops after 65,535 turns.
const MOST_CLASSES: usize = 65_536;

impl Lowering<'_> {
    pub(super) fn loss(
        &mut self,
        kernel: Kernel,
        loss: Loss,
        inputs: &[Value],
        means: Value,
    ) -> Result<()> {
        let kernel = kernel.file(wgsl!("loss/mean")).bind("means", self.view(means));
        self.reduce(Reduction {
            kernel: self.with_loss(kernel, loss, inputs[0], means),
            tensors: self.named(&["prediction", "truth"], inputs),
            segments: self.shape(means).batch,
            columns: 1,
            partial: Partial::Sum,
            sweep: None,
        })
    }

    pub(super) fn loss_gradient(
        &mut self,
        kernel: Kernel,
        loss: Loss,
        inputs: &[Value],
        epilogue: &Epilogue,
    ) -> Result<()> {
        let dmeans = inputs[0];
        let kernel = kernel
            .file(wgsl!("loss/gradient"))
            .constant("SEGMENT_QUADS", quads(epilogue.shape) / self.shape(dmeans).batch)
            .bind("dmeans", self.view(dmeans));
        let kernel = self.with_loss(kernel, loss, inputs[1], dmeans);
        let tensors = self.named(&["prediction", "truth"], &inputs[1..]);
        self.each_value(&tensors, epilogue, &|_| kernel.clone())
    }

    pub(super) fn log_softmax(&mut self, kernel: Kernel, x: Value, y: Value) -> Result<()> {
        self.each_pixel(kernel.file(wgsl!("loss/log_softmax")), &["x", "y"], &[x, y])
    }

    pub(super) fn log_softmax_gradient(
        &mut self,
        kernel: Kernel,
        inputs: &[Value],
        dx: Value,
    ) -> Result<()> {
        let kernel = kernel.file(wgsl!("loss/log_softmax_gradient"));
        self.each_pixel(kernel, &["dy", "y", "x_gradient"], &[inputs[0], inputs[1], dx])
    }

    fn each_pixel(
        &mut self,
        kernel: Kernel,
        names: &[&'static str],
        values: &[Value],
    ) -> Result<()> {
        let shape = self.shape(values[0]);
        if shape.channels > MOST_CLASSES {
            return Err(Error::Graph(format!("a softmax takes at most {MOST_CLASSES} channels")));
        }
        let kernel = kernel.constant("CHANNELS", shape.channels);
        let whole_pixels = ALIGNMENT * pixel_quads(shape);
        self.each_quad_in_units(&self.named(names, values), whole_pixels, &|_| kernel.clone())
    }

    fn with_loss(&self, kernel: Kernel, loss: Loss, prediction: Value, means: Value) -> Kernel {
        let case = match loss {
            Loss::Absolute => 0,
            Loss::Square => 1,
            Loss::Logistic => 2,
            Loss::Product => 3,
        };
        let shape = self.shape(prediction);
        kernel
            .file(wgsl!("loss/functions"))
            .constant("LOSS", case)
            .constant("CHANNELS", shape.channels)
            .constant("TERMS", (shape.size() / self.shape(means).batch) as f64)
    }
}
