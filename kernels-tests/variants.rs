//! Every form that the shaders take, for the compilers to try.

use std::collections::HashSet;
use std::sync::LazyLock;

use oddroad::gpu::{Class, Dispatch, Matrices, Options, Plan, Target, Tile};

use crate::cases::{FORWARD, SMALL};
use crate::kernels::RAGGED;
use crate::plans::ganomaly_step;

/// The dispatches of every case, of every tile, and of a training step.
pub static VARIANTS: LazyLock<Vec<Dispatch>> = LazyLock::new(|| {
    let hardware = Target::new(Class::Hardware);
    let step = ganomaly_step(16, 2).0;
    let others = [
        (step.clone(), hardware),
        (step, hardware.with_subgroups(None)),
        (RAGGED.trace().graph, Target::new(Class::Software).with_subgroups(Some(8))),
    ];

    let cases = SMALL.iter().chain(FORWARD).map(|case| (case.trace().graph, hardware));
    let tiles = each_tile().map(|(_, target)| (RAGGED.trace().graph, target));
    let mut seen = HashSet::new();
    let mut variants = Vec::new();
    for (graph, target) in cases.chain(tiles).chain(others) {
        let plan = Plan::new(&graph.fused(), &target).unwrap();
        let new = |it: &&Dispatch| seen.insert((it.source.clone(), it.entry));
        variants
            .extend(plan.dispatches().iter().chain([plan.submission_end()]).filter(new).cloned());
    }
    variants
});

/// Each tile, with a target that uses it for every product. The cooperative ones are as on NVIDIA,
/// on AMD and on Apple.
pub fn each_tile() -> impl Iterator<Item = (Tile, Target)> {
    let forms = [(16, 32, false), (16, 64, true), (8, 32, false)].into_iter();
    let cooperative = forms.flat_map(|(side, largest_subgroup, round_first)| {
        let matrices = Matrices { side, largest_subgroup, round_first };
        let target = Target::new(Class::Hardware).with_matrices(matrices);
        Tile::cooperative(Class::Hardware, matrices).map(|tile| (tile, target))
    });
    let plain = Tile::ALL.into_iter().map(|tile| (tile, Target::new(tile.class())));
    plain.chain(cooperative).map(|(tile, target)| {
        (tile, target.with_options(Options { tile: Some(tile), ..Default::default() }))
    })
}

/// The side of the cooperative matrices that a variant uses, if it uses any.
pub fn matrix_side(variant: &Dispatch) -> Option<u32> {
    [8, 16].into_iter().find(|side| variant.source.contains(&format!("coop_mat{side}x{side}")))
}

pub fn uses_subgroups(variant: &Dispatch) -> bool {
    ["subgroup_id", "subgroupExclusiveAdd"].iter().any(|word| variant.source.contains(word))
}
