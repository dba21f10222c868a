//! A kernel of nothing but multiply-adds.

use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;
use crate::gpu::{Plan, Target};
use crate::graph::Graph;

/// Twelve sums and their factors fill a CPU's sixteen vector registers.
const CHAINS: usize = 3;
const REPEATS: usize = 16;
const TURNS: usize = 128;

pub fn arithmetic(target: &Target, flops: f64) -> Result<Plan> {
    let graph = Graph::default();
    let mut lowering = Lowering::new(&graph, target);
    let flops_of_thread = (2 * 4 * CHAINS * REPEATS * TURNS) as f64;
    let sums = lowering.buffer((flops / flops_of_thread).ceil() as usize, Life::Lasting)?;
    let kernel = Kernel::new("arithmetic", &[wgsl!("ceiling/arithmetic")])
        .constant("CHAINS", CHAINS)
        .constant("REPEATS", REPEATS)
        .constant("TURNS", TURNS);
    lowering.each_quad_in_units(&[("sums", sums)], super::ALIGNMENT, &|part| {
        kernel.clone().flops(part.len() as f64 * flops_of_thread)
    })?;
    lowering.finish(Vec::new())
}
