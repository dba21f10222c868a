//! The tile table: how a matrix product is divided among threads.

use super::{Class, Matrices};

/// The threads of every staged tile, which is the most that every adapter allows.
const STAGED_THREADS: usize = 256;
/// Below this depth, writing and adding a slice's partial sums costs more than it gains.
const SHORTEST_SLICE: usize = 128;
/// Past this depth, a running `f32` sum loses accuracy.
const LONGEST_SLICE: usize = 8192;

/// One way to divide a matrix product. Pairs are rows, then columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    /// The adapters that it is meant for. It gives right results on all.
    pub(super) class: Class,
    pub(super) core: Core,
    /// The threads, or for cooperative matrices the subgroups, that share the tile.
    pub(super) workers: [usize; 2],
    /// What each of those keeps: 4x4 blocks of sums, or fragments.
    pub(super) blocks: [usize; 2],
    /// The depth that one turn of the loop consumes.
    pub(super) depth_step: usize,
    /// An estimate of the time of one multiply-add, relative to the best `f32` tile of its class.
    cost: f32,
}

/// Which file of `shaders/gemm/` multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Core {
    Direct,
    Staged,
    Cooperative(Matrices),
}

impl Tile {
    /// Every `f32` tile.
    ///
    /// A software adapter runs eight threads as the lanes of one vector, and loads lane by lane.
    /// So its threads keep as many sums as compile in a second, and share their columns. Twice as
    /// many run a fifth faster, and take ten times as long to compile.
    pub const ALL: [Self; 12] = [
        Self::staged([16, 16], [2, 2], 16, 1.0),
        Self::staged([16, 8], [2, 2], 16, 1.1),
        Self::staged([8, 8], [2, 2], 32, 1.15),
        Self::staged([8, 8], [2, 1], 32, 1.5),
        Self::staged([8, 8], [1, 2], 32, 1.5),
        Self::staged([8, 8], [1, 1], 64, 2.0),
        Self::direct(Class::Hardware, [64, 1], [1, 1], 4.0),
        Self::direct(Class::Hardware, [1, 64], [1, 1], 4.0),
        Self::direct(Class::Software, [8, 1], [4, 4], 1.0),
        Self::direct(Class::Software, [8, 1], [2, 4], 1.5),
        Self::direct(Class::Software, [8, 1], [4, 1], 2.4),
        Self::direct(Class::Software, [1, 8], [1, 2], 2.9),
    ];

    const fn staged(workers: [usize; 2], blocks: [usize; 2], depth_step: usize, cost: f32) -> Self {
        Self { class: Class::Hardware, core: Core::Staged, workers, blocks, depth_step, cost }
    }

    const fn direct(class: Class, workers: [usize; 2], blocks: [usize; 2], cost: f32) -> Self {
        Self { class, core: Core::Direct, workers, blocks, depth_step: 4, cost }
    }

    /// The tiles for an adapter's cooperative matrices.
    pub fn cooperative(class: Class, matrices: Matrices) -> [Self; 4] {
        let (core, depth_step) = (Core::Cooperative(matrices), 2 * matrices.side);
        let tile = |workers, blocks, cost| Self { class, core, workers, blocks, depth_step, cost };
        [
            tile([2, 4], [4, 2], 0.25),
            tile([2, 2], [2, 2], 0.4),
            tile([4, 1], [2, 2], 0.5),
            tile([1, 4], [2, 2], 0.5),
        ]
    }

    /// The adapters that it is meant for.
    pub fn class(self) -> Class {
        self.class
    }

    /// The tile's name in tests and in the names of dispatches.
    pub fn name(self) -> String {
        let [rows, columns] = self.size();
        match (self.core, self.class) {
            (Core::Cooperative(_), _) => format!("mixed-{rows}x{columns}"),
            (_, Class::Software) => format!("software-{rows}x{columns}"),
            (_, Class::Hardware) => format!("{rows}x{columns}"),
        }
    }

    /// The cheapest tile for a product, counting the work wasted on its edges, the part of the
    /// adapter that it would leave idle, and the adding of its slices.
    pub(super) fn choose(class: Class, matrices: Option<Matrices>, product: Product) -> Self {
        let cost = |tile: &Self| {
            let ([rows, columns], slices) = (tile.size(), tile.slices(product));
            let sums = (tile.count(product) * rows * columns) as f32;
            let threads = tile.count(product) * tile.threads() * slices;
            let idle = (class.busy_threads() as f32 / threads as f32).max(1.0);
            let adding = if slices > 1 { class.cost_of_adding(slices as f32 * sums) } else { 0.0 };
            sums * product.depth.next_multiple_of(tile.depth_step) as f32 * tile.cost * idle
                + adding
        };
        let mixed = matrices.into_iter().flat_map(|matrices| Self::cooperative(class, matrices));
        let candidates = Self::ALL.into_iter().chain(mixed).filter(|tile| tile.class == class);
        candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("each class has tiles")
    }

    /// The slices of the depth that keep an adapter busy, and no sum long.
    pub(super) fn slices(self, product: Product) -> usize {
        let to_fill = self.class.busy_threads() / (self.count(product) * self.threads());
        to_fill.min(product.depth / SHORTEST_SLICE).max(product.depth.div_ceil(LONGEST_SLICE))
    }

    /// The rows and columns that a workgroup computes.
    pub(super) fn size(self) -> [usize; 2] {
        let side = if let Core::Cooperative(matrices) = self.core { matrices.side } else { 4 };
        [0, 1].map(|axis| side * self.workers[axis] * self.blocks[axis])
    }

    /// The threads in a workgroup.
    pub(super) fn threads(self) -> usize {
        let workers = self.workers[0] * self.workers[1];
        match self.core {
            Core::Direct => workers,
            Core::Staged => STAGED_THREADS,
            Core::Cooperative(matrices) => workers * matrices.largest_subgroup,
        }
    }

    /// The tiles down and across a product.
    pub(super) fn grid(self, product: Product) -> [usize; 2] {
        let [rows, columns] = self.size();
        [product.rows.div_ceil(rows), product.columns.div_ceil(columns)]
    }

    /// The workgroups in one slice.
    pub(super) fn count(self, product: Product) -> usize {
        self.grid(product).iter().product::<usize>() * product.phases
    }
}

/// The size of `phases` matrix products.
#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub phases: usize,
}
