//! What a profile is made of.

use serde::Serialize;

/// How long one piece of a run took: a dispatch on a GPU, or an operation on the CPU.
#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    /// What the piece computes.
    pub name: String,
    /// The piece's time, by the device's own clock.
    pub seconds: f64,
    /// The floating-point operations of a piece that is a matrix product.
    pub flops: f64,
    /// The size of the tensors that it reads and writes, each counted once.
    pub bytes: u64,
}
