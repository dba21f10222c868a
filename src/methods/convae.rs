//! The method `convae`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::Size;
use crate::graph::{Shape, Tensor, Variables};
use crate::models::convae::{self, Network};
use crate::pipeline::{Defaults, Extractor, Method, Outputs, Schedule, Scorer, Step};
use crate::scorers::Reconstruction;

/// A convolutional autoencoder, whose bottleneck goes through PCA to a one-class SVM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConvAe {
    /// The layers.
    pub network: Network,
}

impl Method for ConvAe {
    fn name(&self) -> &'static str {
        "convae"
    }

    fn about(&self) -> &'static str {
        "A convolutional autoencoder"
    }

    fn describe(&self) -> String {
        self.network.to_string()
    }

    fn defaults(&self) -> Defaults {
        let schedule = Some(Schedule::new(10, 32, 1e-3));
        Defaults { size: Size::new(128, 72), schedule, components: 7, scorers: &["svm"] }
    }

    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        vec![Arc::new(Reconstruction { is_absolute: false })]
    }

    fn bytes_per_pixel(&self) -> usize {
        if self.network == Network::Hasan { 128 } else { 32 }
    }

    fn declare(
        &self,
        variables: &mut Variables,
        frame: Shape,
        _: usize,
    ) -> Result<Arc<dyn Extractor>> {
        Ok(Arc::new(convae::ConvAe::new(variables, self.network, frame)?))
    }
}

impl Extractor for convae::ConvAe {
    fn forward<'t>(&self, _: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        Outputs {
            reconstruction: Some(self.reconstruct(frames)),
            ..Outputs::new(self.features(frames))
        }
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
