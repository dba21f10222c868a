//! What kind of adapter a kernel is written for.

/// The kind of adapter, which decides the tiles. The two reward opposite kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

impl Matrices {
    /// Whether a shader that is written for `assumed` is sound on these.
    pub(super) fn allow(self, assumed: Self) -> bool {
        (self.side, self.round_first) == (assumed.side, assumed.round_first)
            && assumed.largest_subgroup.is_multiple_of(self.largest_subgroup)
            && (1..=128).contains(&assumed.largest_subgroup)
    }
}
