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
//! To build a network of your own, start from [`graph`] and [`nn`], and join it to the other
//! stages with [`pipeline`]. [`stats`] has PCA, the one-class SVM, calibration and the metrics.
//! [`gpu`] and [`cpu`] are the two executors behind a [`Device`].

pub mod bench;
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
pub mod models;
pub mod monitor;
pub mod nn;
pub mod pipeline;
pub mod report;
pub mod split;
pub mod stats;
pub mod text;
mod timing;

pub use detector::{
    Checkpoint, Detector, Evaluation, Event, FORMAT_VERSION, Figures, KnownFrame, Method, Progress,
    Provenance, ScorerName, Settings, Summary, Training, Truth, Weights,
};
pub use device::{Auto, Device, Program};
pub use error::{Error, Result};
pub use pipeline::{Extras, Finding, Score, Scoring};
pub use timing::Timing;
