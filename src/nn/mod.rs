//! Layers, losses and Adam, with PyTorch's conventions.
//!
//! A layer declares its variables when it is made, and traces its operations in `forward`.

mod adam;
mod layers;
mod losses;
mod transformer;

pub use adam::Adam;
pub use layers::{BatchNorm, Conv, ConvSettings, ConvTranspose, Mode};
pub use losses::{binary_cross_entropy, cross_entropy, l1, mse};
pub use transformer::{BlockSettings, FeedForward, LayerNorm, Linear, TransformerBlock};
