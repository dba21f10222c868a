//! The method `classifier`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::convae::ConvAe;
use crate::Result;
use crate::graph::{Shape, Tensor, Variables};
use crate::models::classifier;
use crate::models::convae::Network;
use crate::pipeline::{Defaults, Extractor, Method, Outputs, Step};

/// The first half of a [`ConvAe`], trained to tell the classes of the known frames apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Classifier {
    /// The layers.
    pub network: Network,
}

impl Method for Classifier {
    fn name(&self) -> &'static str {
        "classifier"
    }

    fn about(&self) -> &'static str {
        "A network that learns to tell the subfolders of the known frames apart"
    }

    fn describe(&self) -> String {
        self.network.to_string()
    }

    fn defaults(&self) -> Defaults {
        ConvAe { network: self.network }.defaults()
    }

    fn learns_classes(&self) -> bool {
        true
    }

    fn bytes_per_pixel(&self) -> usize {
        ConvAe { network: self.network }.bytes_per_pixel()
    }

    fn declare(
        &self,
        variables: &mut Variables,
        frame: Shape,
        classes: usize,
    ) -> Result<Arc<dyn Extractor>> {
        Ok(Arc::new(classifier::Classifier::new(variables, self.network, frame, classes)?))
    }
}

impl Extractor for classifier::Classifier {
    fn forward<'t>(&self, _: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        Outputs::new(self.features(frames))
    }

    fn training_step(
        &self,
        variables: &mut Variables,
        frames: Shape,
        learning_rate: f64,
    ) -> Result<Step> {
        self.training_step(variables, frames.batch, learning_rate)
    }
}
