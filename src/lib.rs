//! Novelty detection for driving scenes, on any GPU, without CUDA.
//!
//! Train a [`Detector`] on frames that a vehicle knows, and it flags frames that it does not:
//!
//! ```no_run
//! use oddroad::data::ImageFiles;
//! use oddroad::{Detector, Device, Settings};
//!
//! let device = Device::auto()?;
//! let detector = Detector::train(&device, &ImageFiles::find(["known/"])?, &Settings::default())?;
//! detector.save("known.safetensors")?;
//!
//! let frames = ImageFiles::find(["new/"])?;
//! for (path, score) in frames.paths().iter().zip(detector.score(&device, &frames)?) {
//!     if score.novel {
//!         println!("{} (p = {:.3})", path.display(), score.p_value);
//!     }
//! }
//! # Ok::<(), oddroad::Error>(())
//! ```
//!
//! [`methods`] and [`scorers`] are the built-in parts. To add your own, implement the traits in
//! [`pipeline`] with the layers from [`graph`] and [`nn`].
//! [`stats`] has PCA, the one-class SVM, calibration and the metrics.
//! [`gpu`] and [`cpu`] are the two executors behind a [`Device`].

pub mod bench;
mod cache;
mod cancel;
pub mod check;
pub mod cpu;
pub mod data;
pub mod demo;
mod detector;
mod device;
mod error;
pub mod gpu;
pub mod graph;
mod memory;
pub mod methods;
mod model_file;
pub mod models;
pub mod monitor;
pub mod nn;
pub mod pipeline;
pub mod report;
pub mod scorers;
pub mod split;
pub mod stats;
#[doc(hidden)]
pub mod text;
mod timing;
mod train;

pub use cancel::Cancel;
pub use detector::{
    Detector, Drive, Evaluation, Extras, Figures, Finding, History, KnownFrame, Network,
    NetworkSettings, NetworkSummary, Object, Provenance, Reasons, Registry, Score, Scoring,
    Settings, Summary, Truth, WhyCounts,
};
pub use device::{Auto, Device, Program};
pub use error::{Error, Result};
pub use model_file::{FORMAT_VERSION, Weights};
pub use timing::Timing;
pub use train::{Checkpoint, Event, Progress, StrangeFrame, Training};
