//! Calibration and the measures of a detector, on plain slices of scores.

mod calibration;
mod metrics;

pub use calibration::{Calibration, hold_out};
pub use metrics::{Confusion, auroc, auroc_interval, average_precision};
