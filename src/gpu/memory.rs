//! Shares allocations between buffers that are never alive together.
//!
//! It pools whole allocations rather than cutting up one arena, because wgpu tracks access per
//! allocation: one bound for both reading and writing in a dispatch is an error.

use std::cmp::Reverse;
use std::ops::Range;

use super::Plan;
use super::plan::Life;

/// The allocation for each buffer, and the size of each allocation.
///
/// The largest buffers choose first, each taking the smallest allocation that is free throughout
/// its life (Pisarchyk and Lee 2020, "greedy by size").
pub(super) fn allocate(plan: &Plan, share: bool) -> (Vec<usize>, Vec<usize>) {
    let lives = lives(plan);
    let mut order: Vec<_> = (0..plan.buffers.len()).collect();
    order.sort_by_key(|&buffer| Reverse(plan.buffers[buffer].quads));

    let mut homes = vec![0; plan.buffers.len()];
    let (mut sizes, mut tenants) = (Vec::new(), Vec::<Vec<Range<usize>>>::new());
    for buffer in order {
        let life = &lives[buffer];
        let apart = |other: &Range<usize>| other.end <= life.start || life.end <= other.start;
        let free = tenants.iter().rposition(|others| share && others.iter().all(apart));
        homes[buffer] = free.unwrap_or_else(|| {
            sizes.push(plan.buffers[buffer].quads);
            tenants.push(Vec::new());
            sizes.len() - 1
        });
        tenants[homes[buffer]].push(life.clone());
    }
    (homes, sizes)
}

/// The quads that are alive at the fullest dispatch.
pub(super) fn most_alive(plan: &Plan) -> usize {
    let lives = lives(plan);
    let alive_at = |dispatch| {
        let buffers = plan.buffers.iter().zip(&lives);
        buffers.filter(|(_, life)| life.contains(&dispatch)).map(|(it, _)| it.quads).sum()
    };
    (0..=plan.dispatches.len()).map(alive_at).max().unwrap_or(0)
}

/// The dispatches through which each buffer must keep its contents.
fn lives(plan: &Plan) -> Vec<Range<usize>> {
    let mut uses: Vec<Option<Range<usize>>> = vec![None; plan.buffers.len()];
    for (index, dispatch) in plan.dispatches.iter().enumerate() {
        for binding in &dispatch.bindings {
            uses[binding.view.buffer].get_or_insert(index..index).end = index + 1;
        }
    }
    let life = |(buffer, uses): (&super::plan::Buffer, _)| match (buffer.life, uses) {
        (Life::Passing, Some(uses)) => uses,
        (Life::Output, Some(Range { start, .. })) => start..usize::MAX,
        _ => 0..usize::MAX,
    };
    plan.buffers.iter().zip(uses).map(life).collect()
}
