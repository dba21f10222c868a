//! Pictures of what a detector found.

mod chart;
mod sheet;

pub use chart::{Chart, Marks};
pub use sheet::side_by_side;
