//! The traits behind every network and scorer, the built-in ones included.
//!
//! A frame goes through a network, an optional PCA, one or more scorers, and calibration:
//!
//! | Trait | Holds | Gives |
//! |---|---|---|
//! | [`Method`] | A kind of network's settings | An [`Extractor`], and defaults for training it |
//! | [`Extractor`] | The layers | A training step, and each frame's [`Outputs`] |
//! | [`Scorer`] | A measure's settings | [`Fitted`] arrays, and each frame's [`Evidence`] |
//!
//! A method or a scorer that derives `Clone`, `Serialize` and `Deserialize` is saved with the model.
//! `examples/own_network.rs` has one of each, and a [`Registry`](crate::Registry) that loads them.

mod extractor;
mod fitted;
mod known;
mod method;
mod scorer;
mod signal;
mod stored;

pub use extractor::{Extractor, Outputs, TextEncoder};
pub use fitted::Fitted;
pub use known::{Embeddings, FaultyFrames, KnownPoints};
pub use method::{Defaults, Imported, Method, Published, PublishedFile, Schedule, WeightsFile};
pub use scorer::{Evidence, Explanation, Inputs, Needs, Scorer};
pub use signal::{Signal, SignalKind};
pub use stored::{StoredMethod, StoredScorer};

pub use crate::models::{Losses, Step};
