//! What a detector is trained with.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::data::{Format, Size};
use crate::graph::Variables;
use crate::models::ganomaly::{Architecture, Ganomaly, LossWeights, Scorer};
use crate::{Error, Result};

/// The kind of detector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Method {
    /// An adversarially trained autoencoder with a second encoder
    #[default]
    Ganomaly,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Everything that decides a model, besides its frames and its device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The kind of detector.
    pub method: Method,
    /// The size and colour that frames are brought to.
    pub format: Format,
    /// The sizes of the networks.
    pub architecture: Architecture,
    /// The weights of the generator's losses.
    pub loss_weights: LossWeights,
    /// What novelty is measured by.
    pub scorer: Scorer,
    /// The passes over the frames.
    pub epochs: usize,
    /// The frames in a step. With fewer frames than this, a step takes them all.
    pub batch: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// Decides the first weights and the order of the frames.
    pub seed: u64,
    /// The share of known frames that may be called novel.
    pub false_alarm_rate: f64,
}

impl Settings {
    /// The authors' recipe, on frames in the shape of a dash camera's.
    pub const DEFAULT: Self = Self {
        method: Method::Ganomaly,
        format: Format { size: Size::new(64, 36), grey: false },
        architecture: Architecture::AUTHORS,
        loss_weights: LossWeights::AUTHORS,
        scorer: Scorer::Latent,
        epochs: 15,
        batch: 64,
        learning_rate: 2e-4,
        seed: 0,
        false_alarm_rate: 0.05,
    };

    /// Fails if any of them is out of its range.
    pub fn check(&self) -> Result<()> {
        self.format.size.check()?;
        let Architecture { latent, base_width, max_width } = self.architecture;
        within("the latent size", latent, 1..=4096)?;
        within("the largest width", max_width, 1..=2048)?;
        within("the base width", base_width, 1..=max_width)?;
        let LossWeights { adversarial, contextual, encoder } = self.loss_weights;
        for weight in [adversarial, contextual, encoder] {
            within("a loss weight", weight, 0.0..=1e6)?;
        }
        within("the number of epochs", self.epochs, 1..=1_000_000)?;
        within("the batch", self.batch, 1..=65_536)?;
        within("the learning rate", self.learning_rate, 1e-9..=1e30)?;
        within("the false-alarm rate", self.false_alarm_rate, 1e-6..=0.5)
    }

    /// Declares the networks, with weights that are still to be drawn or loaded.
    pub(crate) fn declare(&self) -> (Ganomaly, Variables) {
        let (frame, mut variables) = (self.format.shape(1), Variables::new());
        let model =
            Ganomaly::new(&mut variables, &self.architecture, frame.extent(), frame.channels);
        (model, variables)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

fn within<T: PartialOrd + fmt::Debug>(
    what: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let range = format!("one from {:?} to {:?}", range.start(), range.end());
    Err(Error::Setting { what, value: format!("{value:?}"), range })
}
