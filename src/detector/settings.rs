//! What a detector is trained with.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::data::{Format, Size};
use crate::error::within;
use crate::graph::{MAX_TOKENS, Precision};
use crate::models::convae::Network;
use crate::models::dino;
use crate::models::ganomaly::{Architecture, LossWeights};
use crate::stats::{Neighbours, OneClassSvm, Pca};
use crate::{Error, Result};

/// The kind of network that extracts the features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Method {
    /// Pretrained ResNet-18 features, for the light, weather and kind of a scene
    #[default]
    Resnet,
    /// Pretrained DINOv2 patches, for objects that should not be there
    Dino,
    /// A convolutional autoencoder
    Convae,
    /// A network that learns to tell the subfolders of the known frames apart
    Classifier,
    /// An adversarially trained autoencoder with a second encoder
    Ganomaly,
}

/// What a frame's novelty is measured by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ScorerName {
    /// How far outside a one-class SVM's boundary the features lie
    Svm,
    /// The mean distance to the nearest known frames' features
    Knn,
    /// The squared principal components, each over its variance
    Hotelling,
    /// The squared length of what the principal components leave out
    Residual,
    /// The distance from the strangest patches to the nearest known ones (resnet, dino)
    Patches,
    /// The difference between the frame and its redrawing (convae, ganomaly)
    Reconstruction,
    /// The difference between the two encoders' latent vectors (ganomaly)
    Latent,
    /// The same, with the first encoder on both sides (ganomaly)
    SameEncoder,
    /// How unreal the discriminator finds the frame (ganomaly)
    Discriminator,
}

impl ScorerName {
    /// Those that work on any method's features.
    pub const ON_FEATURES: [Self; 4] = [Self::Svm, Self::Knn, Self::Hotelling, Self::Residual];
}

impl Method {
    /// Whether its network comes trained, and is never trained here.
    pub fn is_pretrained(self) -> bool {
        matches!(self, Self::Resnet | Self::Dino)
    }

    /// The scorers that its network has of its own.
    pub fn own_scorers(self) -> &'static [ScorerName] {
        use ScorerName::{Discriminator, Latent, Patches, Reconstruction, SameEncoder};
        match self {
            Self::Resnet | Self::Dino => &[Patches],
            Self::Convae => &[Reconstruction],
            Self::Classifier => &[],
            Self::Ganomaly => &[Reconstruction, Latent, SameEncoder, Discriminator],
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for ScorerName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Everything that decides a model, besides its frames and its device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The kind of network.
    pub method: Method,
    /// The size and colour that frames are brought to.
    pub format: Format,
    /// The layers of a ConvAE or a classifier.
    pub network: Network,
    /// The sizes of GANomaly's networks.
    pub architecture: Architecture,
    /// The weights of GANomaly's losses.
    pub loss_weights: LossWeights,
    /// The passes over the frames. Zero keeps the weights that training starts from, as a
    /// pretrained method always does.
    pub epochs: usize,
    /// The frames in a step. With fewer frames than this, a step takes them all.
    pub batch: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// What training multiplies. Fitting the later stages, and scoring, are always in `f32`.
    pub precision: Precision,
    /// Decides the first weights, the held-out frames, the order of the others, and any sample.
    pub seed: u64,
    /// The principal components to keep. Zero leaves the features as they are.
    pub components: usize,
    /// What novelty is measured by.
    pub scorer: ScorerName,
    /// The most of the fitted frames that the SVM may leave outside its boundary.
    pub nu: f64,
    /// The SVM's gamma. Without it, one over eight times the features' total variance.
    pub gamma: Option<f64>,
    /// The neighbours that `knn` averages over.
    pub neighbours: usize,
    /// The share of known frames that may be called novel.
    pub false_alarm_rate: f64,
}

impl Settings {
    /// A method's usual recipe, on frames in the shape of a dash camera's.
    pub const fn new(method: Method) -> Self {
        let (size, scorer, components, epochs) = match method {
            Method::Resnet => (Size::new(224, 126), ScorerName::Knn, 0, 0),
            Method::Dino => (Size::new(448, 252), ScorerName::Patches, 0, 0),
            Method::Convae | Method::Classifier => (Size::new(128, 72), ScorerName::Svm, 7, 10),
            Method::Ganomaly => (Size::new(64, 36), ScorerName::Latent, 7, 15),
        };
        let (batch, learning_rate) =
            if let Method::Ganomaly = method { (64, 2e-4) } else { (32, 1e-3) };
        Self {
            method,
            format: Format { size, grey: false },
            network: Network::Compact,
            architecture: Architecture::AUTHORS,
            loss_weights: LossWeights::AUTHORS,
            epochs,
            batch,
            learning_rate,
            precision: Precision::F32,
            seed: 0,
            components,
            scorer,
            nu: 0.05,
            gamma: None,
            neighbours: 20,
            false_alarm_rate: 0.05,
        }
    }

    /// The largest batch whose first feature map stays under 256 MiB. A step needs about ten
    /// times that map's memory.
    pub fn largest_safe_batch(&self) -> usize {
        let bytes_for_each_pixel = match (self.method, self.network) {
            (Method::Ganomaly, _) => self.architecture.base_width,
            (_, Network::Compact) => 32,
            (_, Network::Hasan) => 128,
        };
        ((1 << 28) / (bytes_for_each_pixel * self.format.shape(1).pixels()).max(1)).max(1)
    }

    /// Fails if any of them is out of its range, or does not go with the others.
    pub fn check(&self) -> Result<()> {
        self.check_size()?;
        let Architecture { latent, base_width, max_width, pixel_range: [black, white] } =
            self.architecture;
        within("the value of black", black, -1e3..=1e3)?;
        within("the value of white", white, black + 1e-3..=1e3)?;
        within("the latent size", latent, 1..=4096)?;
        within("the largest width", max_width, 1..=2048)?;
        within("the base width", base_width, 1..=max_width)?;
        let LossWeights { adversarial, contextual, encoder } = self.loss_weights;
        for weight in [adversarial, contextual, encoder] {
            within("a loss weight", weight, 0.0..=1e6)?;
        }
        within("the number of epochs", self.epochs, 0..=1_000_000)?;
        within("the batch", self.batch, 1..=65_536)?;
        within("the learning rate", self.learning_rate, 1e-9..=1e30)?;
        within("the number of components", self.components, 0..=Pca::MAX_COMPONENTS)?;
        OneClassSvm::check(self.nu, self.gamma)?;
        Neighbours::check(self.neighbours)?;
        within("the false-alarm rate", self.false_alarm_rate, 1e-6..=0.5)?;
        self.check_scorer()
    }

    /// Whether a network is trained, rather than taken as it is.
    pub fn trains(&self) -> bool {
        self.epochs > 0 && !self.method.is_pretrained()
    }

    /// Whether the scorer needs stages that are fitted on the features.
    pub fn scores_features(&self) -> bool {
        self.method.is_pretrained() || ScorerName::ON_FEATURES.contains(&self.scorer)
    }

    /// The size nearest to `size` that this method takes. DINOv2 needs whole patches.
    pub fn nearest_size(&self, size: Size) -> Size {
        let step = if self.method == Method::Dino { dino::PATCH as u32 } else { 1 };
        let whole = |side: u32| ((side + step / 2) / step).clamp(1, Size::MAX_SIDE / step) * step;
        Size::new(whole(size.width), whole(size.height))
    }

    /// Everything that decides the network's shape, in words.
    pub fn describe_network(&self) -> String {
        let Architecture { latent, base_width, max_width, .. } = self.architecture;
        let layers = match self.method {
            Method::Ganomaly => format!("latent {latent}, widths {base_width} to {max_width}"),
            Method::Resnet => "ResNet-18".into(),
            Method::Dino => "DINOv2-small".into(),
            Method::Convae | Method::Classifier => self.network.to_string(),
        };
        format!("{} ({layers}) on {}", self.method, self.format)
    }

    fn check_size(&self) -> Result<()> {
        let size = self.format.size;
        size.check()?;
        let patches = self.format.shape(1).pixels() / dino::PATCH.pow(2);
        if size == self.nearest_size(size) && (self.method != Method::Dino || patches < MAX_TOKENS)
        {
            return Ok(());
        }
        let range = format!("multiples of {} that make under {MAX_TOKENS} patches", dino::PATCH);
        Err(Error::Setting { what: "the size for dino", value: size.to_string(), range })
    }

    fn check_scorer(&self) -> Result<()> {
        let on_features = &ScorerName::ON_FEATURES[..if self.components > 0 { 4 } else { 2 }];
        let possible = [on_features, self.method.own_scorers()].concat();
        if possible.contains(&self.scorer) {
            return Ok(());
        }
        let value = match ScorerName::ON_FEATURES.contains(&self.scorer) {
            true => format!("{} without principal components", self.scorer),
            false => format!("{} with {}", self.scorer, self.method),
        };
        Err(Error::Setting { what: "the scorer", value, range: one_of(possible) })
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(Method::default())
    }
}

pub(super) fn one_of(scorers: impl IntoIterator<Item = ScorerName>) -> String {
    let names: Vec<_> = scorers.into_iter().map(|scorer| scorer.to_string()).collect();
    format!("one of {}", names.join(", "))
}
