//! What a plan needs to know of an adapter.

use super::tile::Core;
use super::{Class, Matrices, Tile};
use crate::{Error, Result};

/// What a plan is made for: an adapter, real or imagined, and the options.
///
/// A [`Plan`](super::Plan) can be made for any target, to read its shaders. Only one that a
/// [`Gpu`](super::Gpu) makes for its own target can be run.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub(super) class: Class,
    /// The most that one binding may hold. Work on larger tensors is split.
    pub(super) binding_bytes: u64,
    /// The most that one buffer may hold, and so one tensor.
    pub(super) buffer_bytes: u64,
    /// Whether shaders may use subgroup operations.
    pub(super) subgroups: bool,
    /// The threads in a subgroup, if they may and that number never varies.
    pub(super) subgroup_size: Option<u8>,
    /// What a graph in mixed precision runs on.
    pub(super) matrices: Option<Matrices>,
    pub(super) options: Options,
}

impl Target {
    /// An adapter of this class with wgpu's default limits and no optional features.
    pub fn new(class: Class) -> Self {
        let limits = wgpu::Limits::default();
        Self {
            class,
            binding_bytes: limits.max_storage_buffer_binding_size,
            buffer_bytes: limits.max_buffer_size,
            subgroups: false,
            subgroup_size: None,
            matrices: None,
            options: Options::default(),
        }
    }

    /// This target with subgroup operations. `size` is a subgroup's threads, if that is fixed.
    pub fn with_subgroups(self, size: Option<u8>) -> Self {
        Self { subgroups: true, subgroup_size: size, ..self }
    }

    /// This target with cooperative matrices.
    pub fn with_matrices(self, matrices: Matrices) -> Self {
        Self { subgroups: true, matrices: Some(matrices), ..self }
    }

    /// This target with other options.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The class of adapter whose kernels are used.
    pub fn class(&self) -> Class {
        self.options.class.unwrap_or(self.class)
    }

    /// The cooperative matrices, which [`Gpu::mixed`](super::Gpu::mixed) finds.
    pub fn matrices(&self) -> Option<Matrices> {
        self.matrices
    }

    pub(super) fn binding_limit(&self) -> u64 {
        self.binding_bytes.min(self.options.binding_bytes)
    }

    pub(super) fn buffer_limit(&self) -> u64 {
        self.buffer_bytes.min(self.options.buffer_bytes)
    }

    /// The tile that the options ask for, or an error if the adapter cannot run it.
    pub(super) fn forced_tile(&self) -> Result<Option<Tile>> {
        match self.options.tile {
            Some(tile @ Tile { core: Core::Cooperative(assumed), .. })
                if !self.matrices.is_some_and(|own| own.allow(assumed)) =>
            {
                Err(Error::Graph(format!("the adapter lacks the matrices of tile {}", tile.name())))
            }
            tile => Ok(tile),
        }
    }
}

/// Choices about a plan, mostly for tests. None of them can claim what the adapter lacks.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The class of adapter whose kernels to use, in place of the adapter's own.
    pub class: Option<Class>,
    /// A tile to use for every product, in place of the best one for each.
    pub tile: Option<Tile>,
    /// The most that one binding may hold, if that is less than the adapter allows.
    pub binding_bytes: u64,
    /// The most that one buffer may hold, if that is less than the adapter allows.
    pub buffer_bytes: u64,
    /// The most floating-point operations in one submission. Windows resets a GPU that spends two
    /// seconds on one.
    pub submission_flops: f64,
    /// Whether shaders keep naga's bounds checks and loop bounds.
    pub checked: bool,
    /// Whether to catch kernels that stray: each tensor gets a buffer of its own, filled with NaN
    /// and followed by guard values that are verified after each run.
    pub guarded: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            class: None,
            tile: None,
            binding_bytes: u64::MAX,
            buffer_bytes: u64::MAX,
            submission_flops: 5e10,
            checked: false,
            guarded: false,
        }
    }
}
