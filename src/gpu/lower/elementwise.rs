//! Kernels with one thread for each quad.

use std::ops::Range;

use super::{Epilogue, Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::{ALIGNMENT, QUAD_BYTES, View, pixel_quads};
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;
use crate::graph::{Input, Value};

const THREADS: usize = 256;

impl Kernel {
    /// Calls its `apply` once for each of these quads.
    pub fn for_each(self, quads: Range<usize>) -> Self {
        self.file(wgsl!("elementwise/main"))
            .constant("THREADS", THREADS)
            .constant("FIRST", quads.start)
            .constant("COUNT", quads.len())
            .groups(quads.len().div_ceil(THREADS))
    }
}

impl Lowering<'_> {
    /// Runs the kernel's `apply` on every quad of `tensors`, which all have one size.
    pub(super) fn each_quad(
        &mut self,
        kernel: Kernel,
        tensors: &[(&'static str, View)],
    ) -> Result<()> {
        self.each_quad_in_units(tensors, ALIGNMENT, &|_| kernel.clone())
    }

    /// An elementwise dispatch where a tensor may be split only at multiples of `unit` quads, and the kernel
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
            let kernel = kernel_for(part.clone()).for_each(part.clone());
            let bind = |kernel: Kernel, &(name, view): &(_, View)| {
                kernel.bind(name, view.window(part.clone()).0)
            };
            tensors.iter().fold(kernel, bind)
        })
    }

    /// Writes each quad of the epilogue's result from the kernel's `value_at`. `inputs` have the
    /// result's size, and the kernel may depend on the part of it that is written.
    pub(super) fn each_value(
        &mut self,
        inputs: &[(&'static str, View)],
        epilogue: &Epilogue,
        kernel_for: &dyn Fn(Range<usize>) -> Kernel,
    ) -> Result<()> {
        let tensors = [inputs, &[("result", epilogue.result)]].concat();
        self.each_quad_in_units(&tensors, ALIGNMENT, &|part| {
            epilogue.attach(kernel_for(part.clone()).file(wgsl!("elementwise/result")), part)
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

    pub(super) fn copy(&mut self, kernel: Kernel, x: Value, epilogue: &Epilogue) -> Result<()> {
        let kernel = kernel.file(wgsl!("pointwise/copy"));
        self.each_value(&self.named(&["x"], &[x]), epilogue, &|_| kernel.clone())
    }
}
