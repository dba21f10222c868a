//! Every kernel against the CPU executor in `f64`, and that reference against the definitions,
//! finite differences and PyTorch.

mod adam;
mod cases;
mod compare;
mod definition;
mod finite_differences;
mod kernels;
mod limits;
mod properties;
mod pytorch;
mod tracing;
mod translation;
