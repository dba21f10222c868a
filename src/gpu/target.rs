//! What a plan needs to know of an adapter.

use super::Tile;

/// The kind of adapter, which decides the tiles. The two reward opposite kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A GPU.
    Hardware,
    /// A driver that runs shaders on the CPU, such as lavapipe or WARP.
    Software,
}

impl Class {
    /// About how many threads of a matrix product keep such an adapter busy.
    pub(super) fn busy_threads(self) -> usize {
        match self {
            Self::Hardware => 32_768,
            Self::Software => 128,
        }
    }

    /// A further dispatch that adds this many partial sums, in the time of a multiply-add.
    ///
    /// A GPU does about 40 in the time that it writes and reads a value, and 60 million in the four
    /// microseconds between two dispatches.
    pub(super) fn cost_of_adding(self, sums: f32) -> f32 {
        match self {
            Self::Hardware => 40.0 * sums + 6e7,
            Self::Software => 16.0 * sums,
        }
    }
}

/// An adapter's cooperative matrices, with f16 operands and f32 sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrices {
    /// The rows, columns and depth of one multiplication: 8 or 16.
    pub side: usize,
    /// The most threads in a subgroup.
    pub largest_subgroup: usize,
    /// Whether the driver converts to f16 by cutting, so that shaders must round first.
    pub round_first: bool,
}

/// What a plan is made for. [`Gpu::target`](super::Gpu::target) starts as the adapter's own.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The kind of adapter.
    pub class: Class,
    /// The most that one binding may hold. Work on larger tensors is split.
    pub binding_bytes: u64,
    /// The most that one buffer may hold, and so one tensor.
    pub buffer_bytes: u64,
    /// The most floating-point operations in one submission. Windows resets a GPU that spends two
    /// seconds on one.
    pub submission_flops: f64,
    /// Whether shaders may use subgroup operations.
    pub subgroups: bool,
    /// The threads in a subgroup, if they may and that number never varies.
    pub subgroup_size: Option<u8>,
    /// What a graph in mixed precision runs on. [`Gpu::mixed`](super::Gpu::mixed) finds them.
    pub matrices: Option<Matrices>,
    /// A tile to use for every product, in place of the best one for each.
    pub tile: Option<Tile>,
    /// Whether shaders keep naga's bounds checks and loop bounds.
    pub checked: bool,
    /// Whether to catch kernels that stray: each tensor gets a buffer of its own, filled with NaN
    /// and followed by guard values that are verified after each run.
    pub guarded: bool,
}

impl Target {
    /// An adapter of this class with wgpu's default limits and no optional features.
    pub fn new(class: Class) -> Self {
        let limits = wgpu::Limits::default();
        Self {
            class,
            binding_bytes: limits.max_storage_buffer_binding_size,
            buffer_bytes: limits.max_buffer_size,
            submission_flops: 5e10,
            subgroups: false,
            subgroup_size: None,
            matrices: None,
            tile: None,
            checked: false,
            guarded: false,
        }
    }
}
