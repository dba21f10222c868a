//! GANomaly (Akcay, Atapour-Abarghouei and Breckon 2018).
//!
//! An autoencoder learns to reconstruct known frames, a second encoder learns to find the same latent
//! vector in the reconstruction, and a discriminator keeps the reconstructions realistic. On a novel frame
//! the two latent vectors disagree.

mod networks;

use std::fmt;
use std::str::FromStr;

use networks::{Decoder, Encoder, pyramid};
use serde::{Deserialize, Serialize};

use super::{Losses, Step};
use crate::graph::{AdamSettings, Loss, Mean, Shape, Tensor, Trace, Variable, Variables};
use crate::nn::{Adam, Mode, binary_cross_entropy, l1, mse};
use crate::{Error, Result};

/// The sizes of the networks, and what they take in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Architecture {
    /// The length of the latent vector.
    pub latent: usize,
    /// The channels of the first feature map. Each smaller map has twice as many.
    pub base_width: usize,
    /// The cap on that doubling.
    pub max_width: usize,
    /// The numbers that black and white stand for.
    pub pixel_range: [f64; 2],
}

impl Architecture {
    /// Exactly the authors' networks at 32x32 and 64x64.
    pub const AUTHORS: Self =
        Self { latent: 100, base_width: 64, max_width: 512, pixel_range: [-1.0, 1.0] };
}

/// The weights of the generator's three losses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossWeights {
    /// The weight of the difference between the discriminator's features of a frame and of its reconstruction.
    pub adversarial: f64,
    /// The weight of the difference between their pixels.
    pub contextual: f64,
    /// The weight of the difference between their latent vectors.
    pub encoder: f64,
}

impl LossWeights {
    /// The weights in the authors' code.
    pub const AUTHORS: Self = Self { adversarial: 1.0, contextual: 50.0, encoder: 1.0 };
}

impl FromStr for LossWeights {
    type Err = Error;

    /// Reads the three in order, as in `1,50,1`.
    fn from_str(text: &str) -> Result<Self> {
        let numbers: Vec<_> = text
            .split(',')
            .map(|it| it.trim().parse().ok().filter(|it: &f64| it.is_finite()))
            .collect();
        let [Some(adversarial), Some(contextual), Some(encoder)] = numbers[..] else {
            return Err(Error::invalid(format!("{text:?} is not three weights"), "write 1,50,1"));
        };
        Ok(Self { adversarial, contextual, encoder })
    }
}

impl fmt::Display for LossWeights {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{},{},{}", self.adversarial, self.contextual, self.encoder)
    }
}

/// The four networks, for frames of one size.
#[derive(Clone, Debug)]
pub struct Ganomaly {
    frame: Shape,
    pixel_range: [f64; 2],
    first: Encoder,
    decoder: Decoder,
    second: Encoder,
    critic: Encoder,
    generator_parameters: Vec<Variable>,
    critic_parameters: Vec<Variable>,
}

impl Ganomaly {
    /// Declares the networks for frames of this shape.
    pub fn new(variables: &mut Variables, architecture: &Architecture, frame: Shape) -> Self {
        let pyramid = pyramid(architecture, frame.extent(), frame.channels);
        let latent = architecture.latent;
        Self {
            frame,
            pixel_range: architecture.pixel_range,
            first: Encoder::new(variables, "first", &pyramid, latent),
            decoder: Decoder::new(variables, "decoder", &pyramid, latent),
            second: Encoder::new(variables, "second", &pyramid, latent),
            critic: Encoder::new(variables, "critic", &pyramid, 1),
            generator_parameters: ["first.", "decoder.", "second."]
                .iter()
                .flat_map(|network| variables.parameters(network))
                .collect(),
            critic_parameters: variables.parameters("critic."),
        }
    }

    /// The discriminator's parameters, if a step's losses show that it has won outright. The
    /// authors then initialise them again.
    pub fn parameters_to_reinitialize(&self, losses: &Losses) -> Option<&[Variable]> {
        let won = losses.iter().any(|&(name, loss)| name == "discriminator" && loss < 1e-5);
        won.then_some(&self.critic_parameters)
    }

    /// One step of Adam on both networks, whose state it declares in `variables`.
    pub fn training_step(
        &self,
        variables: &mut Variables,
        batch: usize,
        weights: LossWeights,
        learning_rate: f64,
    ) -> Result<Step> {
        let adam = AdamSettings { learning_rate, betas: [0.5, 0.999], ..Default::default() };
        let generator_adam = Adam::new(variables, &self.generator_parameters, adam);
        let critic_adam = Adam::new(variables, &self.critic_parameters, adam);
        let trace = Trace::new(variables);
        let mode = Mode::Training;

        let real = trace.frames(Shape { batch, ..self.frame }, self.pixel_range);
        let latent = self.first.forward(real, mode);
        let fake = self.decoder.forward(latent, mode);
        let real_features = self.critic.features(real, mode);
        let fake_features = self.critic.features(fake, mode);

        let adversarial = mse(fake_features, real_features.detach());
        let contextual = l1(fake, real);
        let encoder = mse(self.second.forward(fake, mode), latent);
        let generator = weights.adversarial * adversarial
            + weights.contextual * contextual
            + weights.encoder * encoder;

        let judge = |features, label| {
            let logits = self.critic.head.forward(features);
            binary_cross_entropy(logits, trace.constant(logits.shape(), label))
        };
        let critic = 0.5 * (judge(real_features, 1.0) + judge(fake_features, 0.0));

        let non_finite = generator_adam.minimize(generator) + critic_adam.minimize(critic);
        let losses = [
            ("generator", generator),
            ("discriminator", critic),
            ("adversarial", adversarial),
            ("contextual", contextual),
            ("encoder", encoder),
        ];
        Step::new(&trace, &losses, non_finite)
    }

    /// The latent vector of each frame.
    pub fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        self.first.forward(frames, Mode::Frozen)
    }

    /// The frames that the decoder draws from their latent vectors.
    pub fn decode<'t>(&self, latent: Tensor<'t>) -> Tensor<'t> {
        self.decoder.forward(latent, Mode::Frozen)
    }

    /// The mean square between each latent vector and the second encoder's of its reconstruction.
    pub fn latent_score<'t>(&self, latent: Tensor<'t>) -> Tensor<'t> {
        let again = self.second.forward(self.decode(latent), Mode::Frozen);
        again.loss(Loss::Square, latent, Mean::OfEachFrame)
    }

    /// Like [`latent_score`](Self::latent_score), with the first encoder on both sides.
    pub fn same_encoder_score<'t>(&self, latent: Tensor<'t>) -> Tensor<'t> {
        self.features(self.decode(latent)).loss(Loss::Square, latent, Mean::OfEachFrame)
    }

    /// Minus the log of the discriminator's probability that each frame is real.
    pub fn discriminator_score<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        let logits = self.critic.forward(frames, Mode::Frozen);
        logits.loss(Loss::Logistic, frames.trace().constant(logits.shape(), 1.0), Mean::OfEachFrame)
    }
}
