//! A lowered graph, as plain data that needs no device.

use super::layout::{QUAD_BYTES, View};
use super::{Tile, lower, memory};
use crate::Result;
use crate::graph::Graph;

/// The kind of adapter, which decides the tiles. The two reward opposite kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A GPU.
    Hardware,
    /// A driver that runs shaders on the CPU, such as lavapipe or WARP.
    Software,
}

impl Class {
    /// About how many threads of a matrix product keep such an adapter busy.
    pub(super) fn busy_threads(self) -> usize {
        match self {
            Self::Hardware => 32_768,
            Self::Software => 128,
        }
    }
}

/// What a plan is made for. [`Gpu::target`](super::Gpu::target) starts as the adapter's own.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The kind of adapter.
    pub class: Class,
    /// The most that one binding may hold. Work on larger tensors is split.
    pub binding_bytes: u64,
    /// The most that one buffer may hold, and so one tensor.
    pub buffer_bytes: u64,
    /// The most floating-point operations in one submission. Windows resets a GPU that spends two
    /// seconds on one.
    pub submission_flops: f64,
    /// A tile to use for every product, in place of the best one for each.
    pub tile: Option<Tile>,
    /// Whether shaders keep naga's bounds checks and loop bounds.
    pub checked: bool,
    /// Whether to catch kernels that stray: each tensor gets a buffer of its own, filled with NaN
    /// and followed by guard values that are verified after each run.
    pub guarded: bool,
}

impl Target {
    /// An adapter of this class with wgpu's default limits.
    pub fn new(class: Class) -> Self {
        let limits = wgpu::Limits::default();
        Self {
            class,
            binding_bytes: limits.max_storage_buffer_binding_size,
            buffer_bytes: limits.max_buffer_size,
            submission_flops: 5e10,
            tile: None,
            checked: false,
            guarded: false,
        }
    }
}

/// One launch of one kernel.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// What it computes.
    pub name: String,
    /// Its complete WGSL source.
    pub source: String,
    /// The entry point in that source.
    pub entry: &'static str,
    /// The workgroups across and down.
    pub grid: [u32; 2],
    /// Its floating-point operations, where it is a matrix product.
    pub flops: f64,
    pub(super) bindings: Vec<Binding>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    pub view: View,
    pub written: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Buffer {
    pub quads: usize,
    pub life: Life,
}

/// How long a buffer's contents matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    /// From one run to the next. It starts as zeros.
    Lasting,
    /// From its first dispatch to the end of the run.
    Output,
    /// From its first dispatch to its last.
    Passing,
}

/// The buffers and dispatches that run a graph.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) dispatches: Vec<Dispatch>,
    /// The dispatch that ends each submission; its one binding is the count.
    pub(super) count_submission: Dispatch,
    pub(super) buffers: Vec<Buffer>,
    /// Where each of the graph's values lies.
    pub(super) values: Vec<Option<View>>,
    /// Where each of the graph's inputs is uploaded.
    pub(super) uploads: Vec<View>,
    /// The allocation that holds each buffer. Buffers that are never alive together share one.
    pub(super) homes: Vec<usize>,
    /// The quads in each allocation.
    pub(super) allocations: Vec<usize>,
}

impl Plan {
    /// Lowers `graph` and plans its memory.
    pub fn new(graph: &Graph, target: &Target) -> Result<Self> {
        let mut plan = lower::lower(graph, target)?;
        (plan.homes, plan.allocations) = memory::allocate(&plan, !target.guarded);
        Ok(plan)
    }

    /// The dispatches of one run, in order.
    pub fn dispatches(&self) -> &[Dispatch] {
        &self.dispatches
    }

    /// The dispatch that ends each submission, and counts it.
    pub fn submission_end(&self) -> &Dispatch {
        &self.count_submission
    }

    /// The device memory that it needs.
    pub fn bytes(&self) -> u64 {
        self.allocations.iter().map(|&quads| (quads * QUAD_BYTES) as u64).sum()
    }
}
