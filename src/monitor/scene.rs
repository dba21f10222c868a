//! Tells a scene from a flat picture or static, which some networks reconstruct well and so call normal.

use std::collections::BTreeMap;

use super::samples::{Grid, Tile, mean, quantile};

/// The share of a picture that must be featureless. The rest may hold a clock or a message.
const FEATURELESS: f32 = 0.92;
/// How far that share of the blocks may lie from the usual block, and from the mean of the two above
/// and below, in levels. BDD100K's darkest nights have over 10 and 7.
const FLAT_LEVELS: f32 = 4.0;
const SMOOTH_LEVELS: f32 = 3.0;
/// Static has at least this much noise within a block, and its blocks differ by less than that.
/// BDD100K's busiest days differ by 1.3 times their noise.
const STATIC_LEVELS: f32 = 20.0;

pub fn has_scene(grid: &Grid, tiles: &[Tile]) -> bool {
    let mut blocks = BTreeMap::<_, Vec<u8>>::new();
    grid.blocks()
        .zip(tiles)
        .for_each(|(block, tile)| blocks.entry(block).or_default().extend(tile));
    let means: BTreeMap<_, _> = blocks.iter().map(|(&place, block)| (place, mean(block))).collect();
    let noise = blocks.values().zip(means.values()).map(|(block, mean)| {
        block.iter().map(|&it| (f32::from(it) - mean).abs()).sum::<f32>() / block.len() as f32
    });
    let (noise, usual) =
        (quantile(noise.collect(), 0.6), quantile(means.values().copied().collect(), 0.5));
    let spread = quantile(means.values().map(|mean| (mean - usual).abs()).collect(), FEATURELESS);
    // Vignetting and black bars make blocks differ, but hardly from their neighbours along one axis.
    let roughness = |[down, across]: [usize; 2]| {
        let bend = |(&(row, column), mean): (&(usize, usize), &f32)| {
            let before = means.get(&(row.checked_sub(down)?, column.checked_sub(across)?))?;
            Some((0.5 * (before + means.get(&(row + down, column + across))?) - mean).abs())
        };
        let bends: Vec<_> = means.iter().filter_map(bend).collect();
        if bends.is_empty() { f32::MAX } else { quantile(bends, FEATURELESS) }
    };
    let (down, across) = (roughness([1, 0]), roughness([0, 1]));
    let is_static = noise > STATIC_LEVELS && spread.min(3.0 * down.min(across)) < noise;
    spread >= FLAT_LEVELS && down >= SMOOTH_LEVELS && !is_static
}
