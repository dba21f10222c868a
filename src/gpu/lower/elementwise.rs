//! Kernels with one thread for each quad.

use std::ops::Range;

use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::{ALIGNMENT, QUAD_BYTES, View, pixel_quads};
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;
use crate::graph::{Activation, Input, Value};

const THREADS: usize = 256;

impl Lowering<'_> {
    /// Runs the kernel's `apply` on every quad of `tensors`, which all have one size.
    pub(super) fn each_quad(
        &mut self,
        kernel: Kernel,
        tensors: &[(&'static str, View)],
    ) -> Result<()> {
        self.each_quad_in_units(tensors, ALIGNMENT, &|_| kernel.clone())
    }

    /// The same, where a tensor may be split only at multiples of `unit` quads, and the kernel
    /// depends on the part.
    pub(super) fn each_quad_in_units(
        &mut self,
        tensors: &[(&'static str, View)],
        unit: usize,
        kernel_for: &dyn Fn(Range<usize>) -> Kernel,
    ) -> Result<()> {
        let quads = tensors[0].1.quads;
        self.dispatch_in_parts(0..quads.div_ceil(unit), &|units| {
            let part = units.start * unit..(units.end * unit).min(quads);
            let kernel = kernel_for(part.clone())
                .file(wgsl!("elementwise/main"))
                .constant("THREADS", THREADS)
                .constant("FIRST", part.start)
                .constant("COUNT", part.len())
                .groups(part.len().div_ceil(THREADS));
            let bind = |kernel: Kernel, &(name, view): &(_, View)| {
                kernel.bind(name, view.window(part.clone()).0)
            };
            tensors.iter().fold(kernel, bind)
        })
    }

    /// Places an input, and returns where the host uploads it.
    pub(super) fn input(&mut self, input: &Input) -> Result<View> {
        let Some([low, high]) = input.byte_range else {
            return self.place(input.value, Life::Lasting);
        };
        let shape = self.shape(input.value);
        let bytes = self.buffer(shape.size().div_ceil(QUAD_BYTES), Life::Lasting)?;
        let y = self.place_computed(input.value)?;
        let pixel_quads = pixel_quads(shape);
        let byte_at = |quad: usize| quad / pixel_quads * shape.channels;
        self.each_quad_in_units(&[("y", y)], ALIGNMENT * pixel_quads, &|part| {
            let window = byte_at(part.start) / QUAD_BYTES..byte_at(part.end).div_ceil(QUAD_BYTES);
            Kernel::new("unpack bytes", &[wgsl!("elementwise/unpack_bytes")])
                .constant("CHANNELS", shape.channels)
                .constant("LOW", low)
                .constant("STEP", (high - low) / 255.0)
                .bind_window("bytes", bytes, window)
        })?;
        Ok(bytes)
    }

    pub(super) fn fill(&mut self, value: f64, y: Value) -> Result<()> {
        let kernel = Kernel::new("fill", &[wgsl!("elementwise/fill")])
            .constant("VALUE", value)
            .constant("CHANNELS", self.shape(y).channels);
        self.each_quad(kernel, &self.named(&["y"], &[y]))
    }

    pub(super) fn scale(&mut self, factor: f64, x: Value, y: Value) -> Result<()> {
        let kernel = Kernel::new("scale", &[wgsl!("elementwise/scale")]).constant("FACTOR", factor);
        self.each_quad(kernel, &self.named(&["x", "y"], &[x, y]))
    }

    pub(super) fn add(&mut self, terms: &[Value], y: Value) -> Result<()> {
        let kernel = Kernel::new("add", &[wgsl!("elementwise/add")]);
        self.each_quad(kernel, &self.named(&["a", "b", "y"], &[terms[0], terms[1], y]))
    }

    pub(super) fn activate(&mut self, activation: Activation, x: Value, y: Value) -> Result<()> {
        let kernel = Kernel::new("activation", &[wgsl!("activation/forward")])
            .constant("CHANNELS", self.shape(y).channels);
        self.each_quad(with_activation(kernel, activation), &self.named(&["x", "y"], &[x, y]))
    }

    pub(super) fn activation_gradient(
        &mut self,
        activation: Activation,
        inputs: &[Value],
        dx: Value,
    ) -> Result<()> {
        let kernel = Kernel::new("activation gradient", &[wgsl!("activation/gradient")]);
        let tensors = self.named(&["dy", "y", "dx"], &[inputs[0], inputs[1], dx]);
        self.each_quad(with_activation(kernel, activation), &tensors)
    }
}

fn with_activation(kernel: Kernel, activation: Activation) -> Kernel {
    let (case, slope) = match activation {
        Activation::Relu => (0, 0.0),
        Activation::LeakyRelu(slope) => (1, slope),
        Activation::Tanh => (2, 0.0),
        Activation::Sigmoid => (3, 0.0),
        Activation::Exp => (4, 0.0),
    };
    kernel.file(wgsl!("activation/functions")).constant("ACTIVATION", case).constant("SLOPE", slope)
}
