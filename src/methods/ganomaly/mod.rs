//! The method `ganomaly`.

mod authors;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{Format, Size};
use crate::error::within;
use crate::graph::{Shape, Tensor, Variable, Variables};
use crate::models::ganomaly::{self, Architecture, LossWeights};
use crate::pipeline::{
    Defaults, Evidence, Extractor, Fitted, Imported, Inputs, Losses, Method, Needs, Outputs,
    Schedule, Scorer, Step, WeightsFile,
};
use crate::scorers::Reconstruction;
use crate::{Error, Result};

const LATENT: &str = "latent";
const SAME_ENCODER: &str = "same-encoder";
const DISCRIMINATOR: &str = "discriminator";

/// An adversarially trained autoencoder with a second encoder.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ganomaly {
    /// The sizes of its four networks.
    pub architecture: Architecture,
    /// The weights of the generator's losses.
    pub loss_weights: LossWeights,
}

impl Default for Ganomaly {
    fn default() -> Self {
        Self { architecture: Architecture::AUTHORS, loss_weights: LossWeights::AUTHORS }
    }
}

impl Method for Ganomaly {
    fn name(&self) -> &'static str {
        "ganomaly"
    }

    fn about(&self) -> &'static str {
        "An adversarially trained autoencoder with a second encoder"
    }

    fn describe(&self) -> String {
        let Architecture { latent, base_width, max_width, .. } = self.architecture;
        format!("latent {latent}, widths {base_width} to {max_width}")
    }

    fn defaults(&self) -> Defaults {
        let schedule = Some(Schedule::new(15, 64, 2e-4));
        Defaults { size: Size::new(64, 36), schedule, components: 7, scorers: &[LATENT] }
    }

    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        let own = |name, about| Arc::new(OwnScore { name, about });
        vec![
            Arc::new(Reconstruction { is_absolute: true }),
            own(LATENT, "The difference between the two encoders' latent vectors"),
            own(
                SAME_ENCODER,
                "The difference between the first encoder's vectors of a frame and its reconstruction",
            ),
            own(DISCRIMINATOR, "How unreal the discriminator finds the frame"),
        ]
    }

    fn check(&self, _: Format) -> Result<()> {
        let Architecture { latent, base_width, max_width, pixel_range: [black, white] } =
            self.architecture;
        within("the value of black", black, -1e3..=1e3)?;
        within("the value of white", white, black + 1e-3..=1e3)?;
        within("the latent size", latent, 1..=4096)?;
        within("the largest width", max_width, 1..=2048)?;
        within("the base width", base_width, 1..=max_width)?;
        let LossWeights { adversarial, contextual, encoder } = self.loss_weights;
        [adversarial, contextual, encoder]
            .into_iter()
            .try_for_each(|it| within("a loss weight", it, 0.0..=1e6))
    }

    fn architecture(&self) -> serde_json::Value {
        serde_json::json!(self.architecture)
    }

    fn bytes_per_pixel(&self) -> usize {
        self.architecture.base_width
    }

    fn declare(
        &self,
        variables: &mut Variables,
        frame: Shape,
        _: usize,
    ) -> Result<Arc<dyn Extractor>> {
        let model = ganomaly::Ganomaly::new(variables, &self.architecture, frame);
        Ok(Arc::new(Layers { model, settings: *self }))
    }

    fn import(&self, file: &WeightsFile) -> Option<Result<Imported>> {
        file.has("encoder1.main.").then(|| {
            let (architecture, format, layers) = authors::generator(file)?;
            Ok(Imported {
                method: Arc::new(Self { architecture, ..*self }),
                format: Some(format),
                layers: Some(layers),
            })
        })
    }
}

#[derive(Debug)]
struct Layers {
    model: ganomaly::Ganomaly,
    settings: Ganomaly,
}

impl Extractor for Layers {
    fn pixel_range(&self) -> [f64; 2] {
        self.settings.architecture.pixel_range
    }

    fn forward<'t>(&self, _: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        let (model, latent) = (&self.model, self.model.features(frames));
        let named = vec![
            (LATENT, model.latent_score(latent)),
            (SAME_ENCODER, model.same_encoder_score(latent)),
            (DISCRIMINATOR, model.discriminator_score(frames)),
        ];
        Outputs { reconstruction: Some(model.decode(latent)), named, ..Outputs::new(latent) }
    }

    fn training_step(
        &self,
        variables: &mut Variables,
        frames: Shape,
        learning_rate: f64,
    ) -> Result<Step> {
        self.model.training_step(variables, frames.batch, self.settings.loss_weights, learning_rate)
    }

    fn parameters_to_reinitialize(&self, losses: &Losses) -> Option<Vec<Variable>> {
        self.model.parameters_to_reinitialize(losses).map(<[_]>::to_vec)
    }
}

/// A score that the network computes itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OwnScore {
    #[serde(skip)]
    name: &'static str,
    #[serde(skip)]
    about: &'static str,
}

impl Scorer for OwnScore {
    fn name(&self) -> &'static str {
        self.name
    }

    fn about(&self) -> &'static str {
        self.about
    }

    fn needs(&self) -> Needs {
        Needs::Network
    }

    fn trace<'t>(&self, _: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let score = inputs.network()?.1.named.iter().find(|(name, _)| *name == self.name);
        let foreign = || {
            Error::invalid(format!("the network has no {} score", self.name), "use another scorer")
        };
        Ok(Evidence::new(score.ok_or_else(foreign)?.1))
    }
}
