//! The stages after a network, and the measures of a detector, on plain arrays.
//!
//! [`Pca`], [`OneClassSvm`] and [`Neighbours`] take a matrix with one point a row. Each can also
//! trace itself into a graph, so that a whole detector scores in one run.
//!
//! ```
//! use ndarray::{Array2, array};
//! use oddroad::Device;
//! use oddroad::stats::{OneClassSvm, Pca};
//!
//! let known = Array2::from_shape_fn((200, 3), |(row, column)| ((row * (column + 1)) as f32).sin());
//! let pca = Pca::fit(&Device::Cpu, known.view(), 2)?;
//! let svm = OneClassSvm::fit(pca.transform(&Device::Cpu, known.view())?.view(), 0.05, None)?;
//!
//! let new = pca.transform(&Device::Cpu, array![[9.0, -9.0, 9.0]].view())?;
//! assert!(svm.score(&Device::Cpu, new.view())?[0] > 0.0);
//! # Ok::<(), oddroad::Error>(())
//! ```

mod calibration;
mod colour;
mod discriminant;
mod metrics;
mod neighbours;
mod pca;
mod pixels;
mod points;
mod selection;
mod svm;

pub use calibration::Calibration;
pub use colour::Colours;
pub(crate) use discriminant::discriminants;
pub use metrics::{
    Confusion, auroc, auroc_interval, average_precision, precision_recall_curve, roc_curve,
};
pub use neighbours::{Nearest, Neighbours};
pub use pca::Pca;
pub(crate) use pixels::stretched;
pub use pixels::{PixelFigures, PixelTally};
pub use selection::Pool;
pub(crate) use selection::{SKETCH, sketch};
pub use svm::OneClassSvm;
