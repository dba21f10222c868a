//! Novelty detection for driving scenes, on any GPU, without CUDA.

pub mod cpu;
mod device;
mod error;
pub mod gpu;
pub mod graph;
pub mod nn;

pub use device::{Device, Program};
pub use error::{Error, Result};
