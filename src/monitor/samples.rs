//! A grid of single pixels from a frame, in tiles. Unlike a resized frame, it keeps the sensor's noise.

use image::{DynamicImage, GenericImageView};

use crate::data::Framing;

/// The rows and columns of tiles.
const TILES: (usize, usize) = (18, 32);
/// The samples along a tile's side.
const SIDE: usize = 6;

pub type Tile = [u8; SIDE * SIDE];

/// The rows and columns of the tiles that a model looks at.
#[derive(Clone)]
pub struct Grid(Vec<(usize, usize)>);

impl Grid {
    pub fn new(framing: &Framing) -> Self {
        Self(framing.kept_cells(TILES).indexed_iter().filter(|it| *it.1).map(|it| it.0).collect())
    }

    /// The green samples of each tile.
    pub fn sample(&self, frame: &DynamicImage) -> Vec<Tile> {
        let centres = |tiles: usize, side: u32| {
            Vec::from_iter(
                (0..tiles * SIDE)
                    .map(|it| ((2 * it + 1) * side as usize / (2 * tiles * SIDE)) as u32),
            )
        };
        let (down, across) = (centres(TILES.0, frame.height()), centres(TILES.1, frame.width()));
        let tile = |&(row, column): &(usize, usize)| {
            std::array::from_fn(|it| {
                frame.get_pixel(across[column * SIDE + it % SIDE], down[row * SIDE + it / SIDE])[1]
            })
        };
        self.0.iter().map(tile).collect()
    }

    /// For each tile, whether it lies in the top or the bottom quarter, where cameras write their clocks.
    pub fn at_edge(&self) -> impl Iterator<Item = bool> + Clone {
        self.0.iter().map(|&(row, _)| 4 * row.min(TILES.0 - 1 - row) < TILES.0)
    }

    /// For each tile, the row and column of the square of four that it belongs to.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().map(|&(row, column)| (row / 2, column / 2))
    }
}

pub fn mean(samples: &[u8]) -> f32 {
    samples.iter().map(|&it| u32::from(it)).sum::<u32>() as f32 / samples.len() as f32
}

/// The value that this share of the values lies under.
pub fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    let index = (share * values.len() as f32) as usize;
    *values.select_nth_unstable_by(index, f32::total_cmp).1
}
