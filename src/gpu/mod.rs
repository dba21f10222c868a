//! The GPU executor: WGSL kernels on wgpu.
//!
//! A graph is lowered to a [`Plan`], which is plain data: buffers, and dispatches with their
//! shaders. A [`Program`] builds the plan's pipelines and bind groups once, and replays them.
//! Most code reaches all this through [`Device`](crate::Device).

mod adapter;
mod cache;
mod class;
mod discovery;
mod layout;
mod lower;
mod memory;
mod plan;
mod planning;
mod probe;
mod program;
mod resources;
mod shader;
mod target;
mod tile;

pub use adapter::{Adapter, Gpu};
pub use class::{Class, Matrices};
pub use discovery::{adapters, missing_nvidia_card};
#[doc(hidden)]
pub use plan::{Dispatch, Plan};
pub use program::Program;
pub use target::{Options, Target};
#[doc(hidden)]
pub use tile::Tile;
