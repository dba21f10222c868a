//! Makes a plan of a graph: lowering, and then sharing the memory.

use super::layout::QUAD_BYTES;
use super::{Plan, Target, lower, memory};
use crate::Result;
use crate::graph::Graph;

impl Plan {
    /// Lowers `graph` and plans its memory.
    pub fn new(graph: &Graph, target: &Target) -> Result<Self> {
        lower::lower(graph, target).map(|plan| plan.with_memory(target))
    }

    /// One dispatch of about this many operations, all multiply-adds, for an empty graph.
    pub(super) fn arithmetic(target: &Target, flops: f64) -> Result<Self> {
        lower::arithmetic(target, flops).map(|plan| plan.with_memory(target))
    }

    fn with_memory(mut self, target: &Target) -> Self {
        (self.homes, self.allocations) = memory::allocate(&self, !target.options.guarded);
        self
    }

    /// The most memory that is alive at once, which no plan of these dispatches could go below.
    pub fn live_bytes(&self) -> u64 {
        (memory::most_alive(self) * QUAD_BYTES) as u64
    }
}
