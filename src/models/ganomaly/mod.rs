//! GANomaly (Akcay, Atapour-Abarghouei and Breckon 2018).
//!
//! An autoencoder learns to redraw known frames, a second encoder learns to find the same latent
//! vector in the redrawn frame, and a discriminator keeps the drawings realistic. On a novel frame
//! the two latent vectors disagree.

mod networks;

use std::fmt;
use std::str::FromStr;

use ndarray::Array4;
use networks::{Decoder, Encoder, pyramid};
use serde::{Deserialize, Serialize};

use crate::graph::{AdamSettings, Graph, Loss, Mean, Shape, Tensor, Trace, Variable, Variables};
use crate::nn::{Adam, Mode, binary_cross_entropy, l1, mse};
use crate::{Error, Result};

/// The numbers that black and white stand for.
pub const PIXEL_RANGE: [f64; 2] = [-1.0, 1.0];

/// The sizes of the networks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    /// The length of the latent vector.
    pub latent: usize,
    /// The channels of the first feature map. Each smaller map has twice as many.
    pub base_width: usize,
    /// The cap on that doubling.
    pub max_width: usize,
}

impl Architecture {
    /// Exactly the authors' networks at 32x32 and 64x64.
    pub const AUTHORS: Self = Self { latent: 100, base_width: 64, max_width: 512 };
}

/// The weights of the generator's three losses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossWeights {
    /// On the difference between the discriminator's features of a frame and of its redrawing.
    pub adversarial: f64,
    /// On the difference between their pixels.
    pub contextual: f64,
    /// On the difference between their latent vectors.
    pub encoder: f64,
}

impl LossWeights {
    /// Those in the authors' code.
    pub const AUTHORS: Self = Self { adversarial: 1.0, contextual: 50.0, encoder: 1.0 };
}

impl FromStr for LossWeights {
    type Err = Error;

    /// Reads the three in order, as in `1,50,1`.
    fn from_str(text: &str) -> Result<Self> {
        let numbers: Vec<_> = text.split(',').map(|number| number.trim().parse()).collect();
        let [Ok(adversarial), Ok(contextual), Ok(encoder)] = numbers[..] else {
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

/// What a frame's novelty is measured by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Scorer {
    /// The mean square between the frame's latent vector and the second encoder's of its redrawing
    Latent,
    /// The same, with the first encoder on both
    SameEncoder,
    /// The mean absolute difference between the frame and its redrawing
    Reconstruction,
    /// Minus the log of the discriminator's probability that the frame is real
    Discriminator,
}

impl Scorer {
    /// Every scorer.
    pub const ALL: [Self; 4] =
        [Self::Latent, Self::SameEncoder, Self::Reconstruction, Self::Discriminator];
}

impl fmt::Display for Scorer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The losses of a training step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Losses {
    /// The weighted sum of the last three.
    pub generator: f32,
    /// The discriminator's cross-entropy.
    pub discriminator: f32,
    /// See [`LossWeights`].
    pub adversarial: f32,
    /// See [`LossWeights`].
    pub contextual: f32,
    /// See [`LossWeights`].
    pub encoder: f32,
}

impl Losses {
    /// Reads the outputs of [`Ganomaly::training_step`], or names what was not finite in that step.
    pub fn read(outputs: &[Array4<f32>]) -> Result<Self, &'static str> {
        let [generator, discriminator, adversarial, contextual, encoder, non_finite] =
            std::array::from_fn(|index| outputs[index].sum());
        if !generator.is_finite() {
            Err("the generator's loss")
        } else if !discriminator.is_finite() {
            Err("the discriminator's loss")
        } else if non_finite != 0.0 {
            Err("a gradient")
        } else {
            Ok(Self { generator, discriminator, adversarial, contextual, encoder })
        }
    }
}

/// The four networks, for frames of one size.
#[derive(Clone, Debug)]
pub struct Ganomaly {
    frame: Shape,
    first: Encoder,
    decoder: Decoder,
    second: Encoder,
    critic: Encoder,
    generator_parameters: Vec<Variable>,
    critic_parameters: Vec<Variable>,
}

impl Ganomaly {
    /// Declares the networks for frames of this height and width, with this many channels.
    pub fn new(
        variables: &mut Variables,
        architecture: &Architecture,
        extent: [usize; 2],
        channels: usize,
    ) -> Self {
        let (pyramid, latent) = (pyramid(architecture, extent, channels), architecture.latent);
        Self {
            frame: [1, extent[0], extent[1], channels].into(),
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

    /// What the discriminator learns.
    pub fn critic_parameters(&self) -> &[Variable] {
        &self.critic_parameters
    }

    /// One step of Adam on both networks, whose state it declares in `variables`.
    ///
    /// The graph takes `batch` frames as bytes, and [`Losses::read`] reads its outputs.
    pub fn training_step(
        &self,
        variables: &mut Variables,
        batch: usize,
        weights: LossWeights,
        learning_rate: f64,
    ) -> Result<Graph> {
        let adam = AdamSettings { learning_rate, betas: [0.5, 0.999], ..Default::default() };
        let generator_adam = Adam::new(variables, &self.generator_parameters, adam);
        let critic_adam = Adam::new(variables, &self.critic_parameters, adam);
        let trace = Trace::new(variables);
        let mode = Mode::Training;

        let real = self.frames(&trace, batch);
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
        trace.finish(&[generator, critic, adversarial, contextual, encoder, non_finite])
    }

    /// A graph that takes `batch` frames as bytes, and returns their scores by each of `scorers`.
    pub fn scoring(
        &self,
        variables: &Variables,
        batch: usize,
        scorers: &[Scorer],
    ) -> Result<Graph> {
        let trace = Trace::new(variables);
        let (mode, each) = (Mode::Frozen, Mean::OfEachFrame);
        let real = self.frames(&trace, batch);
        let latent = self.first.forward(real, mode);
        let fake = self.decoder.forward(latent, mode);
        let score = |scorer: &Scorer| match scorer {
            Scorer::Latent => self.second.forward(fake, mode).loss(Loss::Square, latent, each),
            Scorer::SameEncoder => self.first.forward(fake, mode).loss(Loss::Square, latent, each),
            Scorer::Reconstruction => fake.loss(Loss::Absolute, real, each),
            Scorer::Discriminator => {
                let logits = self.critic.forward(real, mode);
                logits.loss(Loss::Logistic, trace.constant(logits.shape(), 1.0), each)
            }
        };
        trace.finish(&scorers.iter().map(score).collect::<Vec<_>>())
    }

    /// A graph that takes `batch` frames as bytes, and returns them redrawn in [`PIXEL_RANGE`].
    pub fn redrawing(&self, variables: &Variables, batch: usize) -> Result<Graph> {
        let trace = Trace::new(variables);
        let latent = self.first.forward(self.frames(&trace, batch), Mode::Frozen);
        trace.finish(&[self.decoder.forward(latent, Mode::Frozen)])
    }

    fn frames<'t>(&self, trace: &'t Trace, batch: usize) -> Tensor<'t> {
        trace.frames(Shape { batch, ..self.frame }, PIXEL_RANGE)
    }
}
