//! A lowered graph, as plain data that needs no device.

use super::layout::{QUAD_BYTES, View};

/// One launch of one kernel.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// What the dispatch computes.
    pub name: String,
    /// The dispatch's complete WGSL source.
    pub source: String,
    /// The entry point in that source.
    pub entry: &'static str,
    /// The workgroups across and down.
    pub grid: [u32; 2],
    /// The floating-point operations of a dispatch that is a matrix product.
    pub flops: f64,
    pub(super) bindings: Vec<Binding>,
}

impl Dispatch {
    /// The size of what it binds.
    pub fn bytes(&self) -> u64 {
        self.bindings.iter().map(|binding| binding.view.bytes()).sum()
    }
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
