//! A network's layers.

use std::fmt::Debug;

use ndarray::Array3;

use crate::graph::{Shape, Tensor, Variable, Variables};
use crate::models::{Losses, Step};
use crate::{Error, Result};

/// The layers of a network that turns frames into features. Their weights are in [`Variables`].
pub trait Extractor: Debug + Send + Sync {
    /// The numbers that black and white pixels become.
    fn pixel_range(&self) -> [f64; 2] {
        [0.0, 1.0]
    }

    /// Traces the network on a batch. A frame's outputs must not depend on the other frames.
    ///
    /// Outputs that no scorer uses are removed from the graph, and cost nothing.
    fn forward<'t>(&self, variables: &Variables, frames: Tensor<'t>) -> Outputs<'t>;

    /// Traces one training step on a batch of this shape, and declares the optimiser's `variables`.
    ///
    /// The step takes the frames as bytes. If the method [learns classes](super::Method::learns_classes),
    /// it then takes each frame's one-hot class as floats.
    fn training_step(
        &self,
        _variables: &mut Variables,
        _frames: Shape,
        _learning_rate: f64,
    ) -> Result<Step> {
        Err(Error::invalid("this network has no training step", "give its method no schedule"))
    }

    /// The parameters to initialise again after a step with these losses, as GANomaly's authors do.
    fn parameters_to_reinitialize(&self, _losses: &Losses) -> Option<Vec<Variable>> {
        None
    }
}

/// The layers that turn texts into vectors that can be compared with a network's features.
pub trait TextEncoder {
    /// The input for one text's token ids, or `None` if they are too many.
    fn look_up(&self, variables: &Variables, ids: &[u32]) -> Option<Array3<f32>>;

    /// Traces the embedding of each text in a batch of such inputs.
    fn forward<'t>(&self, variables: &Variables, tokens: Tensor<'t>) -> Tensor<'t>;
}

/// What a network computes for a batch of frames.
#[derive(Clone)]
pub struct Outputs<'t> {
    /// Each frame's features, in any shape.
    pub features: Tensor<'t>,
    /// Features of each part of a frame, in a grid.
    pub patches: Option<Tensor<'t>>,
    /// Statistics of the network's channels, which camera faults move. Each part has one pixel a frame,
    /// and a frame's row is its parts one after another.
    pub statistics: Vec<Tensor<'t>>,
    /// The frames as a decoder reconstructs them.
    pub reconstruction: Option<Tensor<'t>>,
    /// Further tensors, by name, for the method's own scorers.
    pub named: Vec<(&'static str, Tensor<'t>)>,
}

impl<'t> Outputs<'t> {
    /// Features, and nothing else.
    pub fn new(features: Tensor<'t>) -> Self {
        Self {
            features,
            patches: None,
            statistics: Vec::new(),
            reconstruction: None,
            named: Vec::new(),
        }
    }
}
