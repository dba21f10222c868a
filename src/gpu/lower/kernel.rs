//! Describes one dispatch: its files, constants, buffers and workgroups.

use std::ops::Range;

use crate::gpu::Dispatch;
use crate::gpu::layout::View;
use crate::gpu::plan::Binding;
use crate::gpu::shader::{Constant, Shader, wgsl};
use crate::graph::Convolution;

/// The workgroups that every adapter allows along one dimension.
const LONGEST_GRID: usize = 65_535;

#[derive(Clone)]
pub(super) struct Kernel {
    pub name: String,
    pub entry: &'static str,
    pub groups: usize,
    pub flops: f64,
    shader: Shader,
    bindings: Vec<(&'static str, View)>,
}

impl Kernel {
    /// One workgroup of the entry point `main`.
    pub fn new(name: impl Into<String>, files: &[&'static str]) -> Self {
        let shader = Shader { files: [&[wgsl!("common")], files].concat(), constants: Vec::new() };
        Self { name: name.into(), entry: "main", groups: 1, flops: 0.0, shader, bindings: vec![] }
    }

    pub fn file(mut self, file: &'static str) -> Self {
        self.shader.files.push(file);
        self
    }

    /// Adds a detail to its name.
    pub fn named(self, detail: &str) -> Self {
        Self { name: format!("{}, {detail}", self.name), ..self }
    }

    pub fn entry(self, entry: &'static str) -> Self {
        Self { entry, ..self }
    }

    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    pub fn flops(self, flops: f64) -> Self {
        Self { flops, ..self }
    }

    pub fn constant(mut self, name: impl Into<String>, value: impl Into<Constant>) -> Self {
        self.shader.constants.push((name.into(), value.into()));
        self
    }

    pub fn geometry(self, Convolution { filter, input, output }: &Convolution) -> Self {
        self.constant("INPUT", input.extent())
            .constant("OUTPUT", output.extent())
            .constant("KERNEL", filter.kernel)
            .constant("STRIDE", filter.stride)
            .constant("PADDING", filter.padding)
    }

    pub fn bind(self, name: &'static str, view: View) -> Self {
        self.bind_all(&[(name, view)])
    }

    pub fn bind_all(mut self, views: &[(&'static str, View)]) -> Self {
        self.bindings.extend(views);
        self
    }

    /// Binds the quads `range` of a tensor. The shader subtracts `<NAME>_BASE` from its indices.
    pub fn bind_window(self, name: &'static str, view: View, range: Range<usize>) -> Self {
        let (window, base) = view.window(range);
        self.constant(format!("{}_BASE", name.to_uppercase()), base).bind(name, window)
    }

    pub fn largest_binding_bytes(&self) -> u64 {
        self.bindings.iter().map(|(_, view)| view.bytes()).max().unwrap_or(0)
    }

    pub fn dispatch(self) -> Dispatch {
        let groups = self.groups;
        let height = groups.div_ceil(LONGEST_GRID);
        let width = groups.div_ceil(height);
        let Self { name, entry, flops, shader, bindings, .. } =
            self.constant("GROUPS", groups).constant("GRID_WIDTH", width);
        let names: Vec<_> = bindings.iter().map(|&(name, _)| name).collect();
        let binding = |&(name, view)| Binding { view, written: shader.writes(name) };
        Dispatch {
            name,
            source: shader.compose(&names),
            entry,
            grid: [width as u32, height as u32],
            flops,
            bindings: bindings.iter().map(binding).collect(),
        }
    }
}
