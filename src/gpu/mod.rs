//! The GPU executor: WGSL kernels on wgpu.
//!
//! A graph is lowered to a [`Plan`], which is plain data: buffers, and dispatches with their
//! shaders. A [`Program`] builds the plan's pipelines and bind groups once, and replays them.
//! Most code reaches all this through [`Device`](crate::Device).

mod adapter;
mod layout;
mod lower;
mod memory;
mod plan;
mod program;
mod resources;
mod shader;
mod tile;

pub use adapter::{Adapter, Gpu, adapters};
pub use plan::{Class, Dispatch, Plan, Target};
pub use program::Program;
pub use tile::Tile;
