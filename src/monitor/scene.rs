//! Tells a scene from a flat picture or static, which some networks redraw well and so call normal.

use std::collections::BTreeMap;

use super::samples::{Grid, Tile, mean, quantile};

/// The share of a picture that must be featureless. The rest may hold a clock or a message.
const FEATURELESS: f32 = 0.92;
/// How far that share of the blocks may differ in brightness, in levels and beside their own noise.
/// BDD100K's darkest nights have over 10 levels, and its busiest days over 1.3 times their noise.
const FLAT_LEVELS: f32 = 4.0;
const STATIC_SHARE: f32 = 0.7;

pub fn has_scene(grid: &Grid, tiles: &[Tile]) -> bool {
    let mut blocks = BTreeMap::<_, Vec<u8>>::new();
    grid.blocks()
        .zip(tiles)
        .for_each(|(block, tile)| blocks.entry(block).or_default().extend(tile));
    let means: Vec<_> = blocks.values().map(|block| mean(block)).collect();
    let noise = blocks.values().zip(&means).map(|(block, mean)| {
        block.iter().map(|&it| (f32::from(it) - mean).abs()).sum::<f32>() / block.len() as f32
    });
    let (noise, usual) = (quantile(noise.collect(), 0.5), quantile(means.clone(), 0.5));
    let structure = quantile(means.iter().map(|mean| (mean - usual).abs()).collect(), FEATURELESS);
    structure >= FLAT_LEVELS.max(STATIC_SHARE * noise)
}
