//! The options of `train` that make up its [`Settings`].

use clap::Args;
use oddroad::data::{Format, Size};
use oddroad::graph::Precision;
use oddroad::models::convae::Network;
use oddroad::models::ganomaly::{Architecture, LossWeights};
use oddroad::{Method, Result, ScorerName, Settings};

use super::Console;

const NETWORK: &str = "The network";
const GANOMALY: &str = "GANomaly";
const LATER: &str = "The later stages";

#[derive(Args)]
pub struct SettingsOptions {
    /// The kind of network [default: resnet]
    #[arg(long, help_heading = NETWORK)]
    method: Option<Method>,
    /// The layers of a convae or a classifier [default: compact]
    #[arg(long, value_name = "NAME", help_heading = NETWORK)]
    network: Option<Network>,
    /// The size that frames are stretched to [default: resnet 224x126, dino 448x252, ganomaly
    /// 64x36, others 128x72]
    #[arg(long, value_name = "WxH", help_heading = NETWORK)]
    size: Option<Size>,
    /// Reduce frames to one channel
    #[arg(long, alias = "gray", help_heading = NETWORK)]
    grey: bool,
    /// Passes over the frames, for a network that is not pretrained [default: 10; ganomaly 15]
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    epochs: Option<usize>,
    /// Frames in a step [default: 32; ganomaly 64; fewer for large frames]
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    batch: Option<usize>,
    /// Adam's step size [default: 0.001; ganomaly 0.0002]
    #[arg(long, value_name = "X", help_heading = NETWORK)]
    learning_rate: Option<f64>,
    /// What training multiplies; scoring is always in f32 [default: f32]
    #[arg(long, help_heading = NETWORK)]
    precision: Option<Precision>,
    /// Decides the first weights, the held-out frames and the order of the rest [default: 0]
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    seed: Option<u64>,

    /// The weights of the adversarial, contextual and encoder losses [default: 1,50,1]
    #[arg(long, value_name = "A,C,E", help_heading = GANOMALY)]
    loss_weights: Option<LossWeights>,
    /// The length of the latent vector [default: 100]
    #[arg(long, value_name = "N", help_heading = GANOMALY)]
    latent: Option<usize>,
    /// The channels of the first feature map, which double at each smaller one up to 512
    /// [default: 64]
    #[arg(long, value_name = "N", help_heading = GANOMALY)]
    base_width: Option<usize>,

    /// Principal components to keep; 0 skips PCA [default: 7; resnet and dino 0]
    #[arg(long, value_name = "N", help_heading = LATER)]
    components: Option<usize>,
    /// What novelty is measured by [default: resnet knn, dino patches, ganomaly latent, others svm]
    #[arg(long, value_name = "NAME", help_heading = LATER)]
    scorer: Option<ScorerName>,
    /// The most of the fitted frames that the SVM may leave outside its boundary [default: 0.05]
    #[arg(long, value_name = "X", help_heading = LATER)]
    nu: Option<f64>,
    /// The SVM's gamma [default: 1 / (8 x the features' total variance)]
    #[arg(long, value_name = "X", help_heading = LATER)]
    gamma: Option<f64>,
    /// The neighbours that knn averages over [default: 20]
    #[arg(long, value_name = "N", help_heading = LATER)]
    neighbours: Option<usize>,
    /// The share of known frames that may be called novel [default: 0.05]
    #[arg(long, value_name = "RATE", help_heading = LATER)]
    false_alarm_rate: Option<f64>,
}

impl SettingsOptions {
    /// What was given, over the starting model's settings or else the method's own.
    pub fn resolve(&self, console: &Console, start: Option<&Settings>) -> Result<Settings> {
        let method = self.method.or(start.map(|start| start.method)).unwrap_or_default();
        let usual = Settings::new(method);
        // A model that was only refitted has zero epochs, which is nothing to inherit.
        let base = start.map_or(usual, |&start| Settings { epochs: usual.epochs, ..start });
        let needs_pca = matches!(self.scorer, Some(ScorerName::Hotelling | ScorerName::Residual));
        let components = if needs_pca && base.components == 0 {
            Settings::new(Method::Convae).components
        } else {
            base.components
        };
        let mut settings = Settings {
            method,
            format: Format {
                size: self.size.map_or(base.format.size, |size| usual.nearest_size(size)),
                grey: self.grey || base.format.grey,
            },
            network: self.network.unwrap_or(base.network),
            architecture: Architecture {
                latent: self.latent.unwrap_or(base.architecture.latent),
                base_width: self.base_width.unwrap_or(base.architecture.base_width),
                ..base.architecture
            },
            loss_weights: self.loss_weights.unwrap_or(base.loss_weights),
            epochs: self.epochs.filter(|_| !method.is_pretrained()).unwrap_or(base.epochs),
            batch: base.batch,
            learning_rate: self.learning_rate.unwrap_or(base.learning_rate),
            // It belongs to the device, so it is not inherited from starting weights.
            precision: self.precision.unwrap_or_default(),
            seed: self.seed.unwrap_or(base.seed),
            components: self.components.unwrap_or(components),
            scorer: self.scorer.unwrap_or(base.scorer),
            nu: self.nu.unwrap_or(base.nu),
            gamma: self.gamma.or(base.gamma),
            neighbours: self.neighbours.unwrap_or(base.neighbours),
            false_alarm_rate: self.false_alarm_rate.unwrap_or(base.false_alarm_rate),
        };
        settings.check()?;
        settings.batch = self.batch.unwrap_or(base.batch.min(settings.largest_safe_batch()));
        settings.check()?;
        if settings.epochs == 0 {
            // The model goes on saying how its network was trained.
            let Settings { batch, learning_rate, precision, loss_weights, .. } = base;
            settings = Settings { batch, learning_rate, precision, loss_weights, ..settings };
        }
        if self.size.is_some_and(|size| size != settings.format.size) {
            console.note(format_args!(
                "{method} takes whole patches, so the size is {}",
                settings.format.size
            ));
        }
        for option in self.without_effect(&settings) {
            console.note(format_args!("warning: {option} has no effect with these settings"));
        }
        Ok(settings)
    }

    fn without_effect(&self, settings: &Settings) -> impl Iterator<Item = &'static str> {
        let (ganomaly, on_features) =
            (settings.method == Method::Ganomaly, settings.scores_features());
        let (trains, pretrained) = (settings.trains(), settings.method.is_pretrained());
        let fits = |scorer| on_features && (settings.components > 0 || settings.scorer == scorer);
        let options = [
            ("--epochs", self.epochs.is_some_and(|epochs| epochs > 0) && pretrained),
            ("--batch", self.batch.is_some() && !trains),
            ("--learning-rate", self.learning_rate.is_some() && !trains),
            ("--precision", self.precision.is_some() && !trains),
            ("--network", self.network.is_some() && (ganomaly || pretrained)),
            ("--loss-weights", self.loss_weights.is_some() && !(ganomaly && trains)),
            ("--latent", self.latent.is_some() && !ganomaly),
            ("--base-width", self.base_width.is_some() && !ganomaly),
            ("--components", self.components.is_some() && !on_features),
            ("--nu", self.nu.is_some() && !fits(ScorerName::Svm)),
            ("--gamma", self.gamma.is_some() && !fits(ScorerName::Svm)),
            ("--neighbours", self.neighbours.is_some() && !fits(ScorerName::Knn) && !pretrained),
        ];
        options.into_iter().filter_map(|(option, idle)| idle.then_some(option))
    }
}
