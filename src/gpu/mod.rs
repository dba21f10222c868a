//! The GPU executor: WGSL kernels on wgpu.
//!
//! A graph is lowered to a [`Plan`], which is plain data: buffers, and dispatches with their
//! shaders. A [`Program`] builds the plan's pipelines and bind groups once, and replays them.
//! Most code reaches all this through [`Device`](crate::Device).

mod adapter;
pub(crate) mod cache;
mod discovery;
mod layout;
mod lower;
mod memory;
mod plan;
mod probe;
mod program;
mod resources;
mod shader;
mod target;
mod tile;

pub use adapter::{Adapter, Gpu};
pub use discovery::{adapters, missing_nvidia_card};
pub use plan::{Dispatch, Plan};
pub use program::Program;
pub use target::{Class, Matrices, Options, Target};
pub use tile::Tile;
