//! The options of `train` that make up its [`Settings`].

use std::collections::BTreeSet;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use oddroad::data::Size;
use oddroad::graph::Precision;
use oddroad::models::convae::Network;
use oddroad::models::ganomaly::LossWeights;
use oddroad::pipeline::Needs;
use oddroad::scorers::Watched;
use oddroad::{Error, NetworkSettings, Registry, Result, Settings};
use serde_json::{Value, json};

use super::Console;

/// The components for a scorer that needs PCA, where the method has none by default.
const COMPONENTS: usize = 7;

const NETWORK: &str = "The network";
const GANOMALY: &str = "GANomaly";
const LATER: &str = "PCA, scorers and calibration";

#[derive(Args)]
pub struct SettingsOptions {
    /// The kind of network. Several, joined by commas, make an ensemble [default: resnet,siglip]
    #[arg(long, value_delimiter = ',', value_parser = method_names(), help_heading = NETWORK)]
    method: Vec<String>,
    /// The layers of a convae or a classifier [default: compact]
    #[arg(long, value_name = "NAME", help_heading = NETWORK)]
    network: Option<Network>,
    /// The size that frames are stretched to [default: resnet 224x126, dino 448x252, ganomaly
    /// 64x36, others 128x72; siglip always takes 224x224]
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

    /// Principal components to keep; 0 skips PCA [default: 7; pretrained networks 0]
    #[arg(long, value_name = "N", help_heading = LATER)]
    components: Option<usize>,
    /// What novelty is measured by: one name, or several joined by commas [default: resnet health,knn; siglip conditions; dino patches; ganomaly latent; others svm]
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = scorer_names())]
    #[arg(help_heading = LATER)]
    scorer: Vec<String>,
    /// Also flag frames that show what TEXT describes, in English, with NAME as their `why`. It takes
    /// siglip, and may be repeated
    #[arg(long, value_name = "NAME=TEXT", value_parser = watched, help_heading = LATER)]
    watch: Vec<Watched>,
    /// The most of the fitted frames that the SVM may leave outside its boundary [default: 0.05]
    #[arg(long, value_name = "X", value_parser = finite, help_heading = LATER)]
    nu: Option<f64>,
    /// The SVM's gamma [default: 1 / (8 x the features' total variance)]
    #[arg(long, value_name = "X", value_parser = finite, help_heading = LATER)]
    gamma: Option<f64>,
    /// Choose the SVM's nu, and its gamma unless that is given, against simulated camera faults
    #[arg(long, conflicts_with = "nu", help_heading = LATER)]
    tune_svm: bool,
    /// The neighbours that knn averages over [default: 20]
    #[arg(long, value_name = "N", help_heading = LATER)]
    neighbours: Option<usize>,
    /// The share of known frames that may be called novel [default: 0.05]
    #[arg(long, value_name = "RATE", help_heading = LATER)]
    false_alarm_rate: Option<f64>,
}

pub fn method_names() -> PossibleValuesParser {
    Registry::default()
        .methods()
        .iter()
        .map(|it| PossibleValue::new(it.name()).help(it.about()))
        .collect::<Vec<_>>()
        .into()
}

/// The scorers of any method, and then each method's own.
pub fn scorer_names() -> PossibleValuesParser {
    let (registry, mut seen) = (Registry::default(), std::collections::HashSet::new());
    let own = registry.methods().iter().flat_map(|method| method.scorers());
    let scorers = registry.scorers().iter().cloned().chain(own).filter(|it| seen.insert(it.name()));
    scorers.map(|it| PossibleValue::new(it.name()).help(it.about())).collect::<Vec<_>>().into()
}

impl SettingsOptions {
    /// What was given, over the settings of the `start`ing models or else each method's own.
    pub fn resolve(&self, console: &Console, start: &[&Settings]) -> Result<Settings> {
        let (registry, usual) = (Registry::default(), Settings::default());
        let inherited: Vec<_> = start.iter().flat_map(|start| &start.networks).collect();
        let named = self.method.iter().filter_map(|name| registry.method(name)).map(|method| {
            let start = inherited.iter().find(|it| it.method().name() == method.name());
            start.map_or_else(|| NetworkSettings::from_shared(method.clone()), |&it| it.clone())
        });
        let bases: Vec<_> = match (&self.method[..], &inherited[..]) {
            ([], []) => usual.networks.clone(),
            ([], _) => inherited.iter().map(|&it| it.clone()).collect(),
            _ => named.collect(),
        };
        let mut settings =
            Settings { networks: Vec::new(), ..start.first().map_or(usual, |&it| it.clone()) };
        settings.seed = self.seed.unwrap_or(settings.seed);
        settings.false_alarm_rate = self.false_alarm_rate.unwrap_or(settings.false_alarm_rate);

        let has =
            |base: &NetworkSettings, name: &str| base.scorers().iter().any(|it| it.name() == name);
        let mut effective = Vec::new();
        for base in &bases {
            // A scorer that no network has stays in, so that `using` refuses it.
            let applies = |name: &&str| has(base, name) || !bases.iter().any(|it| has(it, name));
            let scorers: Vec<_> = self.scorer.iter().map(String::as_str).filter(applies).collect();
            let network = self.apply_to(base, &scorers, &mut effective)?;
            if scorers.is_empty() && !self.scorer.is_empty() {
                let (method, own) = (network.method().name(), network.scorers_in_use().join(","));
                console.note(format_args!("{method} has no such scorer, so it keeps {own}"));
            }
            if self.size.is_some_and(|size| size != network.format.size) {
                let (method, size) = (network.method().name(), network.format.size);
                console
                    .note(format_args!("{method} cannot take every size, so its size is {size}"));
            }
            settings.networks.push(network);
        }
        settings.check()?;
        if !self.watch.is_empty() && !effective.contains(&"--watch") {
            let problem = "--watch takes the method siglip with its conditions scorer";
            return Err(Error::invalid(
                problem,
                "add siglip to --method, and conditions to any --scorer; or leave --watch out",
            ));
        }
        for option in BTreeSet::from_iter(self.given().filter(|option| !effective.contains(option)))
        {
            console.note(format_args!("warning: {option} has no effect with these settings"));
        }
        Ok(settings)
    }

    /// Adds to `effective` the options that matter to this network.
    fn apply_to(
        &self,
        base: &NetworkSettings,
        scorers: &[&str],
        effective: &mut Vec<&str>,
    ) -> Result<NetworkSettings> {
        let mut network = base.clone().with_size(self.size.unwrap_or(base.format.size));
        network.format.grey |= self.grey;
        if !scorers.is_empty() {
            network = network.using(scorers)?;
        }
        let needs_pca = base
            .scorers()
            .iter()
            .any(|it| scorers.contains(&it.name()) && it.needs() == Needs::Components);
        network.components = self.components.unwrap_or(if needs_pca && base.components == 0 {
            COMPONENTS
        } else {
            base.components
        });
        // A model that was only refitted has zero epochs, which is nothing to inherit.
        let usual_epochs = base.method().defaults().schedule.map_or(0, |schedule| schedule.epochs);
        network = network.with_epochs(self.epochs.unwrap_or(usual_epochs));
        let trains = network.trains();

        for (option, pointer, value) in self.of_methods() {
            // Without training, the model goes on saying how its network was trained.
            let applies = !value.is_null() && (trains || option != "--loss-weights");
            effective
                .extend((applies && network.set_in_method(pointer, &value)?).then_some(option));
        }
        for (option, pointer, value) in self.of_scorers().into_iter().filter(|it| !it.2.is_null()) {
            effective.extend(network.set_in_scorers(pointer, &value)?.then_some(option));
        }
        if let Some(watch) = self.watch_list(&network) {
            effective.extend(network.set_in_scorers("/watch", &watch)?.then_some("--watch"));
        }
        effective.extend(network.fits_scorers().then_some("--components"));
        if !trains {
            within_range(self.batch, self.learning_rate)?;
            return Ok(network);
        }
        effective.extend(["--epochs", "--batch", "--learning-rate", "--precision"]);
        let largest_batch = network.largest_safe_batch();
        Ok(network.with_schedule(|schedule| {
            schedule.batch = self.batch.unwrap_or(schedule.batch.min(largest_batch));
            schedule.learning_rate = self.learning_rate.unwrap_or(schedule.learning_rate);
            // The precision belongs to the device, so it is not inherited from starting weights.
            schedule.precision = self.precision.unwrap_or_default();
        }))
    }

    /// What a starting model watches for and what was given, which replaces any of the same name.
    fn watch_list(&self, network: &NetworkSettings) -> Option<Value> {
        let earlier =
            network.scorers().iter().find_map(|scorer| scorer.to_json().get("watch").cloned())?;
        let mut watch: Vec<Watched> = serde_json::from_value(earlier).ok()?;
        watch.retain(|earlier| !self.watch.iter().any(|given| given.name == earlier.name));
        Some(json!([watch, self.watch.clone()].concat()))
    }

    /// The options that are a method's own settings, each with its JSON pointer and its value or null.
    fn of_methods(&self) -> [(&'static str, &str, Value); 4] {
        [
            ("--network", "/network", json!(self.network)),
            ("--loss-weights", "/loss_weights", json!(self.loss_weights)),
            ("--latent", "/architecture/latent", json!(self.latent)),
            ("--base-width", "/architecture/base_width", json!(self.base_width)),
        ]
    }

    /// The options that are a scorer's own settings, in the same form.
    fn of_scorers(&self) -> [(&'static str, &str, Value); 5] {
        [
            ("--nu", "/nu", json!(self.nu)),
            ("--gamma", "/gamma", json!(self.gamma)),
            ("--tune-svm", "/tune", json!(self.tune_svm.then_some(true))),
            // A given nu ends the tuning that a starting model had.
            ("--nu", "/tune", json!(self.nu.map(|_| false))),
            ("--neighbours", "/neighbours", json!(self.neighbours)),
        ]
    }

    /// The options that were given, of those that can be without effect.
    fn given(&self) -> impl Iterator<Item = &'static str> {
        let common = [
            ("--epochs", self.epochs.is_some_and(|epochs| epochs > 0)),
            ("--batch", self.batch.is_some()),
            ("--learning-rate", self.learning_rate.is_some()),
            ("--precision", self.precision.is_some()),
            ("--components", self.components.is_some()),
        ];
        let own = self
            .of_methods()
            .into_iter()
            .chain(self.of_scorers())
            .map(|it| (it.0, !it.2.is_null()));
        common.into_iter().chain(own).filter_map(|(option, is_given)| is_given.then_some(option))
    }
}

/// A value that has no effect is still refused if it could never have one.
fn within_range(batch: Option<usize>, learning_rate: Option<f64>) -> Result<()> {
    let network = NetworkSettings::new(oddroad::methods::ConvAe::default()).with_schedule(|it| {
        (it.batch, it.learning_rate) =
            (batch.unwrap_or(it.batch), learning_rate.unwrap_or(it.learning_rate));
    });
    network.check()
}

fn watched(option: &str) -> Result<Watched, &'static str> {
    let (name, text) = option.split_once('=').ok_or("write it like cyclist=\"a cyclist\"")?;
    Ok(Watched { name: name.trim().into(), text: text.trim().into() })
}

/// JSON has no NaN or infinity, so such a value would pass for one that was not given.
fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("give a finite number")
}
