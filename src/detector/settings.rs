//! What a detector is trained with.

use std::sync::Arc;

use crate::data::{Format, Size};
use crate::error::within;
use crate::methods::{ResNet, SigLip};
use crate::pipeline::{Explanation, Method, Needs, Schedule, Scorer};
use crate::stats::Pca;
use crate::{Error, Result, scorers};

/// Everything that decides a model, besides its frames and its device.
///
/// ```
/// use oddroad::methods::{ConvAe, Ganomaly};
/// use oddroad::{NetworkSettings, Settings};
///
/// let short = NetworkSettings::new(ConvAe::default()).with_epochs(3);
/// let ensemble = Settings { seed: 1, ..Settings::new(short).and(Ganomaly::default()) };
/// assert!(ensemble.check().is_ok());
/// ```
#[derive(Clone, Debug)]
pub struct Settings {
    /// The detector's networks, each of another method. Several make an ensemble.
    pub networks: Vec<NetworkSettings>,
    /// Decides the first weights, the held-out frames, the order of the others, and any sample.
    pub seed: u64,
    /// The share of known frames that may be called novel.
    pub false_alarm_rate: f64,
}

impl Settings {
    /// One network, given as a [`Method`] or as its [`NetworkSettings`].
    pub fn new(network: impl Into<NetworkSettings>) -> Self {
        Self { networks: vec![network.into()], seed: 0, false_alarm_rate: 0.05 }
    }

    /// Adds a network to the ensemble.
    pub fn and(mut self, network: impl Into<NetworkSettings>) -> Self {
        self.networks.push(network.into());
        self
    }

    /// The format of each network's frames.
    pub fn formats(&self) -> Vec<Format> {
        self.networks.iter().map(|network| network.format).collect()
    }

    /// Fails if a setting is out of its range, or does not go with the others.
    pub fn check(&self) -> Result<()> {
        within("the false-alarm rate", self.false_alarm_rate, 1e-6..=0.5)?;
        within(
            "the number of scorers in use",
            self.networks.iter().map(|it| it.in_use.len()).sum(),
            1..=64,
        )?;
        for (index, network) in self.networks.iter().enumerate() {
            let name = network.method.name();
            if self.networks[..index].iter().any(|other| other.method.name() == name) {
                let (value, range) = (format!("{name} twice"), "each method once".into());
                return Err(Error::Setting { what: "the method", value, range });
            }
            network.check()?;
        }
        Ok(())
    }
}

/// `resnet` for camera faults and unfamiliar scenes, and `siglip` for weather and other conditions.
impl Default for Settings {
    fn default() -> Self {
        Self::new(ResNet {}).and(SigLip::default())
    }
}

/// One network of a detector: its method, its frames, its training and its scorers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NetworkSettings {
    /// The size and colour that frames are brought to.
    pub format: Format,
    /// The principal components to keep. Zero leaves the features as they are.
    pub components: usize,
    /// How the network is trained. A pretrained method has none.
    pub schedule: Option<Schedule>,
    pub(crate) method: Arc<dyn Method>,
    /// Every scorer that goes with the method. A model also keeps those that cost little.
    pub(crate) scorers: Vec<Arc<dyn Scorer>>,
    /// The names of the scorers that measure novelty.
    pub(crate) in_use: Vec<&'static str>,
}

impl<M: Method + 'static> From<M> for NetworkSettings {
    fn from(method: M) -> Self {
        Self::new(method)
    }
}

impl NetworkSettings {
    /// A method with its own default size, schedule and scorers.
    pub fn new(method: impl Method + 'static) -> Self {
        Self::from_shared(Arc::new(method))
    }

    /// Like [`new`](Self::new), for a method from a [`Registry`](crate::Registry).
    pub fn from_shared(method: Arc<dyn Method>) -> Self {
        let defaults = method.defaults();
        Self {
            format: Format { size: defaults.size, grey: false },
            components: defaults.components,
            schedule: defaults.schedule,
            scorers: [scorers::built_in(), method.scorers()].concat(),
            in_use: defaults.scorers.into(),
            method,
        }
    }

    /// Stretches frames to this size, or to the nearest that the method takes.
    pub fn with_size(mut self, size: Size) -> Self {
        self.format.size = self.method.nearest_size(size);
        self
    }

    /// Trains for this many epochs. A pretrained network is never trained.
    pub fn with_epochs(self, epochs: usize) -> Self {
        self.with_schedule(|schedule| schedule.epochs = epochs)
    }

    /// Changes the schedule, unless the network is pretrained.
    pub fn with_schedule(mut self, change: impl FnOnce(&mut Schedule)) -> Self {
        self.schedule.as_mut().map(change);
        self
    }

    /// Keeps this many principal components.
    pub fn with_components(self, components: usize) -> Self {
        Self { components, ..self }
    }

    /// Measures novelty by this scorer alone.
    pub fn with_scorer(mut self, scorer: impl Scorer + 'static) -> Self {
        self.in_use.clear();
        self.and_scorer(scorer)
    }

    /// Measures novelty by this scorer too.
    pub fn and_scorer(mut self, scorer: impl Scorer + 'static) -> Self {
        self.in_use.retain(|&name| name != scorer.name());
        self.in_use.push(scorer.name());
        self.put_scorer(Arc::new(scorer));
        self
    }

    /// Measures novelty by those of its [`scorers`](Self::scorers) that have these names.
    pub fn using(mut self, names: &[&str]) -> Result<Self> {
        let find = |&name: &&str| {
            self.scorer(name).map(|it| it.name()).ok_or_else(|| self.no_scorer(name))
        };
        self.in_use = names
            .iter()
            .map(find)
            .collect::<Result<std::collections::BTreeSet<_>>>()?
            .into_iter()
            .collect();
        Ok(self)
    }

    /// The kind of network, with its own settings.
    pub fn method(&self) -> &Arc<dyn Method> {
        &self.method
    }

    /// The scorers that go with the method, each with its settings.
    pub fn scorers(&self) -> &[Arc<dyn Scorer>] {
        &self.scorers
    }

    /// The names of the scorers that measure novelty.
    pub fn scorers_in_use(&self) -> &[&'static str] {
        &self.in_use
    }

    /// Changes one of the method's own settings, named by a JSON pointer such as `/architecture/latent`.
    /// Returns whether the method has that setting.
    pub fn set_in_method(&mut self, pointer: &str, value: &serde_json::Value) -> Result<bool> {
        let mut settings = self.method.to_json();
        let Some(setting) = settings.pointer_mut(pointer) else { return Ok(false) };
        *setting = value.clone();
        self.method = self.method.with_json(&settings)?;
        Ok(true)
    }

    /// Changes a setting of each scorer that has it. Returns whether a model would keep such a scorer.
    pub fn set_in_scorers(&mut self, pointer: &str, value: &serde_json::Value) -> Result<bool> {
        let mut is_kept = false;
        for scorer in self.scorers.clone() {
            let mut settings = scorer.to_json();
            let Some(setting) = settings.pointer_mut(pointer) else { continue };
            *setting = value.clone();
            is_kept |= self.keeps(&*scorer);
            self.put_scorer(scorer.with_json(&settings)?);
        }
        Ok(is_kept)
    }

    /// Whether the network is trained, rather than taken as it is.
    pub fn trains(&self) -> bool {
        self.schedule.is_some_and(|schedule| schedule.epochs > 0)
    }

    /// Whether PCA and scorers are fitted on the known frames' features.
    pub fn fits_scorers(&self) -> bool {
        let is_fitted =
            |name: &&str| self.scorer(name).is_some_and(|it| it.needs() != Needs::Network);
        self.schedule.is_none() || self.in_use.iter().any(is_fitted)
    }

    /// The largest batch whose first feature map stays under 256 MiB. A training step needs about ten
    /// times that map's memory.
    pub fn largest_safe_batch(&self) -> usize {
        let bytes = self.method.bytes_per_pixel().saturating_mul(self.format.shape(1).pixels());
        ((1 << 28) / bytes.max(1)).max(1)
    }

    /// The method, its layers and its frames, in words.
    pub fn describe(&self) -> String {
        match (self.method.name(), self.method.describe()) {
            (name, layers) if layers.is_empty() => format!("{name} on {}", self.format),
            (name, layers) => format!("{name} ({layers}) on {}", self.format),
        }
    }

    /// Fails if a setting is out of its range, or does not go with the others.
    pub fn check(&self) -> Result<()> {
        self.format.size.check()?;
        self.method.check(self.format)?;
        if self.schedule.is_some() != self.method.defaults().schedule.is_some() {
            let problem = format!(
                "{} must have a schedule exactly if it is not pretrained",
                self.method.name()
            );
            return Err(Error::invalid(problem, "start from `NetworkSettings::new`"));
        }
        if let Some(Schedule { epochs, batch, learning_rate, .. }) = self.schedule {
            within("the number of epochs", epochs, 0..=1_000_000)?;
            within("the batch", batch, 1..=65_536)?;
            within("the learning rate", learning_rate, 1e-9..=1e30)?;
        }
        within("the number of components", self.components, 0..=Pca::MAX_COMPONENTS)?;
        self.scorers.iter().try_for_each(|scorer| scorer.check())?;
        let impossible =
            self.in_use.iter().find(|&&name| !self.possible_scorers().any(|it| it == name));
        impossible.map_or(Ok(()), |name| Err(self.no_scorer(name)))
    }

    pub(crate) fn scorer(&self, name: &str) -> Option<&Arc<dyn Scorer>> {
        self.scorers.iter().find(|scorer| scorer.name() == name)
    }

    /// Adds a scorer, or replaces the one with its name.
    pub(crate) fn put_scorer(&mut self, scorer: Arc<dyn Scorer>) {
        match self.scorers.iter_mut().find(|it| it.name() == scorer.name()) {
            Some(same) => *same = scorer,
            None => self.scorers.push(scorer),
        }
    }

    /// Whether a model holds this scorer. After PCA most scorers are cheap, and a pretrained network
    /// may keep its known frames.
    pub(crate) fn keeps(&self, scorer: &dyn Scorer) -> bool {
        let names_frames = self.schedule.is_none()
            && self.method.keeps_known_frames()
            && scorer.explanation() == Some(Explanation::Nearest);
        self.in_use.contains(&scorer.name())
            || match scorer.needs() {
                Needs::Network => true,
                Needs::Statistics => false,
                _ if !scorer.texts().is_empty() => false,
                Needs::Patches => self.fits_scorers(),
                Needs::Features | Needs::Components => {
                    self.fits_scorers() && (self.components > 0 || names_frames)
                }
            }
    }

    /// The scorers that a model holds.
    pub(crate) fn kept_scorers(&self) -> impl Iterator<Item = &Arc<dyn Scorer>> {
        self.scorers.iter().filter(|scorer| self.keeps(&***scorer))
    }

    fn possible_scorers(&self) -> impl Iterator<Item = &'static str> {
        let possible =
            self.scorers.iter().filter(|it| it.needs() != Needs::Components || self.components > 0);
        possible.map(|scorer| scorer.name())
    }

    fn no_scorer(&self, name: &str) -> Error {
        let value = match self.scorer(name) {
            Some(_) => format!("{name} without principal components"),
            None => format!("{name} with {}", self.method.name()),
        };
        let range = format!("one of {}", Vec::from_iter(self.possible_scorers()).join(", "));
        Error::Setting { what: "the scorer", value, range }
    }
}
