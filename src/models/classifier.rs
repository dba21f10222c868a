//! The supervised variant of the modular detector: the autoencoder's first half, trained to tell
//! the known classes apart.

use super::Step;
use super::convae::{Encoder, Network};
use crate::Result;
use crate::graph::{Activation, Filter, Shape, Tensor, Variables};
use crate::nn::{Conv, ConvSettings, cross_entropy};

/// The classifier, for frames of one size.
#[derive(Clone, Debug)]
pub struct Classifier {
    encoder: Encoder,
    head: Conv,
}

impl Classifier {
    /// Declares the network for frames of this shape.
    pub fn new(
        variables: &mut Variables,
        network: Network,
        frame: Shape,
        classes: usize,
    ) -> Result<Self> {
        let encoder = Encoder::new(variables, network, frame)?;
        let features = encoder.shapes[3];
        let linear =
            ConvSettings::new([features.channels, classes], Filter::covering(features.extent()));
        Ok(Self { encoder, head: Conv::new(variables, "head", linear) })
    }

    /// The last feature map.
    pub fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        self.encoder.forward(frames).0
    }

    /// One step of Adam on the cross-entropy, whose state it declares in `variables`.
    ///
    /// After the frames, the graph takes each one's probability of each class as floats.
    pub fn training_step(
        &self,
        variables: &mut Variables,
        batch: usize,
        learning_rate: f64,
    ) -> Result<Step> {
        let objective = ("cross-entropy", "head.");
        self.encoder.training_step(variables, batch, learning_rate, objective, |frames| {
            let logits = self.head.forward(self.features(frames).activate(Activation::Relu));
            cross_entropy(logits, frames.trace().input(logits.shape()))
        })
    }
}
