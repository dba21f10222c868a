//! The tile table: how a matrix product is divided among threads.

use super::Class;

/// One way to divide a matrix product. Pairs are rows, then columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    /// Its name in tests and in the names of dispatches.
    pub name: &'static str,
    /// The adapters that it is meant for. It gives right results on all.
    pub class: Class,
    pub(super) threads: [usize; 2],
    /// The 4x4 blocks of sums that one thread keeps.
    pub(super) blocks: [usize; 2],
    /// Whether operands pass through workgroup memory.
    pub(super) staged: bool,
    /// An estimate of the time of one multiply-add, relative to the best tile of its class.
    cost: f32,
}

impl Tile {
    /// Every tile.
    ///
    /// A software adapter runs eight threads as the lanes of one vector, and loads lane by lane.
    /// So its threads keep as many sums as compile in a second, and share their columns.
    pub const ALL: [Self; 10] = [
        Self::staged("128x128", [16, 16], [2, 2], 1.0),
        Self::staged("128x64", [16, 8], [2, 2], 1.05),
        Self::staged("64x64", [8, 8], [2, 2], 1.15),
        Self::staged("32x32", [8, 8], [1, 1], 2.0),
        Self::direct("256x4", Class::Hardware, [64, 1], [1, 1], 4.0),
        Self::direct("4x256", Class::Hardware, [1, 64], [1, 1], 4.0),
        Self::direct("software-128x16", Class::Software, [8, 1], [4, 4], 1.0),
        Self::direct("software-64x16", Class::Software, [8, 1], [2, 4], 1.5),
        Self::direct("software-128x4", Class::Software, [8, 1], [4, 1], 2.4),
        Self::direct("software-4x64", Class::Software, [1, 8], [1, 2], 2.9),
    ];

    const fn staged(
        name: &'static str,
        threads: [usize; 2],
        blocks: [usize; 2],
        cost: f32,
    ) -> Self {
        Self { name, class: Class::Hardware, threads, blocks, staged: true, cost }
    }

    const fn direct(
        name: &'static str,
        class: Class,
        threads: [usize; 2],
        blocks: [usize; 2],
        cost: f32,
    ) -> Self {
        Self { name, class, threads, blocks, staged: false, cost }
    }

    /// The cheapest tile for a product, counting the work wasted on its edges and the part of the
    /// adapter that it would leave idle.
    pub(super) fn choose(class: Class, product: Product) -> Self {
        let cost = |tile: &Self| {
            let [rows, columns] = tile.size();
            let threads = tile.threads(product) * product.most_slices();
            let idle = (class.busy_threads() as f32 / threads as f32).max(1.0);
            (tile.count(product) * rows * columns) as f32 * tile.cost * idle
        };
        let candidates = Self::ALL.into_iter().filter(|tile| tile.class == class);
        candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("each class has tiles")
    }

    /// The slices of the depth that keep an adapter busy, and no sum long.
    pub(super) fn slices(self, product: Product) -> usize {
        let to_fill = self.class.busy_threads().div_ceil(self.threads(product));
        to_fill.min(product.most_slices()).max(product.depth.div_ceil(LONGEST_SLICE))
    }

    /// The rows and columns that a workgroup computes.
    pub(super) fn size(self) -> [usize; 2] {
        [0, 1].map(|axis| 4 * self.threads[axis] * self.blocks[axis])
    }

    /// The depth that one turn of the loop consumes.
    pub(super) fn depth_step(self) -> usize {
        if self.staged { 16 } else { 4 }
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

    fn threads(self, product: Product) -> usize {
        self.count(product) * self.threads[0] * self.threads[1]
    }
}

/// Below this depth, writing and adding a slice's partial sums costs more than it gains.
const SHORTEST_SLICE: usize = 128;
/// Past this depth, a running `f32` sum loses accuracy.
const LONGEST_SLICE: usize = 8192;

/// The size of `phases` matrix products.
#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub phases: usize,
}

impl Product {
    fn most_slices(self) -> usize {
        (self.depth / SHORTEST_SLICE).max(1)
    }
}
