//! An autoencoder's error as a scorer.

use serde::{Deserialize, Serialize};

use super::maps::smoothed;
use crate::graph::{Activation, Loss, Mean};
use crate::pipeline::{Evidence, Explanation, Fitted, Inputs, Needs, Scorer};
use crate::{Error, Result};

/// The mean error of a frame's reconstruction. Its heat map is each pixel's root mean square error.
///
/// A method whose network has a decoder lists this among its own scorers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reconstruction {
    /// Whether the error is absolute, rather than squared.
    #[serde(skip)]
    pub is_absolute: bool,
}

impl Scorer for Reconstruction {
    fn name(&self) -> &'static str {
        "reconstruction"
    }

    fn about(&self) -> &'static str {
        "The difference between the frame and its reconstruction"
    }

    fn needs(&self) -> Needs {
        Needs::Network
    }

    fn explanation(&self) -> Option<Explanation> {
        Some(Explanation::Map)
    }

    fn trace<'t>(&self, _: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let (frames, outputs) = inputs.network()?;
        let no_decoder = || Error::invalid("the network has no decoder", "use another scorer");
        let reconstruction = outputs.reconstruction.ok_or_else(no_decoder)?;
        let loss = if self.is_absolute { Loss::Absolute } else { Loss::Square };
        let error = reconstruction + -1.0 * frames;
        let map = (error * error).mean_of_channels().activate(Activation::Root);
        Ok(Evidence {
            map: Some(smoothed(map, [1.0, 2.0, 1.0], inputs.framing)),
            ..Evidence::new(reconstruction.loss(loss, frames, Mean::OfEachFrame))
        })
    }
}
