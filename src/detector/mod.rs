//! A detector: one or more networks, their scorers, and one calibration over all of them.

mod evaluation;
mod inference;
mod judge;
mod network;
mod objects;
mod registry;
mod scoring;
mod settings;
mod stages;
mod summary;

use std::path::{Path, PathBuf};

pub use evaluation::{Evaluation, Figures, Reasons, Truth, WhyCounts};
use image::DynamicImage;
pub(crate) use inference::{Inference, batch_for};
pub use judge::Score;
pub(crate) use judge::{Judge, Signals, require_finite, scale_of};
pub use network::{History, KnownFrame, Network};
pub use objects::Object;
pub use registry::Registry;
pub use scoring::{Extras, Finding, Scoring};
pub use settings::{NetworkSettings, Settings};
pub(crate) use stages::Stages;
pub use summary::{Drive, NetworkSummary, Provenance, Summary};

use crate::data::{Frames, Framing, fingerprint};
use crate::pipeline::{Explanation, Needs, Signal};
use crate::stats::{Calibration, Colours};
use crate::{Device, Error, Result};

/// A trained model with its calibration. It belongs to no device.
#[derive(Clone, Debug)]
pub struct Detector {
    pub(crate) networks: Vec<Network>,
    pub(crate) judge: Judge,
    pub(crate) record: Record,
    /// Where the known frames' paths may start on this machine. They are not saved in the model.
    pub(crate) folders: Vec<PathBuf>,
}

/// What a training run leaves beside the networks.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    /// The format of the file that the detector was loaded from, or else the current one.
    pub format_version: u32,
    pub seed: u64,
    pub provenance: Provenance,
    /// The scene of each calibration frame.
    pub scenes: Vec<u32>,
    pub colours: Colours,
    pub drives: Vec<Drive>,
}

impl Detector {
    /// Fails if the scorers in use have too few calibration frames for the rate.
    pub(crate) fn new(
        networks: Vec<Network>,
        record: Record,
        false_alarm_rate: f64,
    ) -> Result<Self> {
        let judge = judge_of(&networks, &record.scenes, false_alarm_rate)?;
        Ok(Self { networks, judge, record, folders: Vec::new() })
    }

    /// Readies the detector to score on a device, `batch` frames at a time.
    ///
    /// The batch changes the speed and not the scores: take 1 for a live camera, and
    /// [`batch_for`](Self::batch_for) for a pile of frames.
    pub fn scoring(&self, device: &Device, batch: usize) -> Result<Scoring> {
        self.scoring_with(device, batch, Extras::default())
    }

    /// Like [`scoring`](Self::scoring), with more about each frame in its [`Finding`].
    pub fn scoring_with(&self, device: &Device, batch: usize, extras: Extras) -> Result<Scoring> {
        let explainers = [self.map_network(), self.nearest_network()];
        Scoring::new(device, &self.networks, &self.judge, explainers, batch, extras)
    }

    /// A batch that scores this many frames quickly in bounded memory.
    pub fn batch_for(&self, frames: usize) -> usize {
        batch_for(&self.networks, frames)
    }

    /// The score of every frame, in order. A frame that cannot be read is an error here;
    /// [`Scoring::stream`] goes on past those.
    pub fn score(&self, device: &Device, frames: &dyn Frames) -> Result<Vec<Score>> {
        self.scoring(device, self.batch_for(frames.count()))?.score_all(frames)
    }

    /// Each frame as the first network with a decoder reconstructs it, at that network's size.
    pub fn reconstruct(&self, device: &Device, frames: &dyn Frames) -> Result<Vec<DynamicImage>> {
        let extras = Extras { reconstruction: true, ..Extras::default() };
        let findings =
            self.scoring_with(device, self.batch_for(frames.count()), extras)?.find_all(frames)?;
        let pictures: Option<_> = findings.into_iter().map(|found| found.reconstruction).collect();
        pictures.ok_or_else(|| {
            let problem = format!("a {} model does not reconstruct frames", self.methods());
            Error::invalid(problem, "train the method convae or ganomaly")
        })
    }

    /// The detector's networks, to look into their weights, features and components.
    pub fn networks(&self) -> &[Network] {
        &self.networks
    }

    /// The first of the [`networks`](Self::networks), which is the only one outside an ensemble.
    pub fn pipeline(&self) -> &Network {
        &self.networks[0]
    }

    /// The settings that the detector was trained with, and its present scorers and rate.
    pub fn settings(&self) -> Settings {
        let networks = self.networks.iter().map(|network| network.settings.clone()).collect();
        Settings { networks, seed: self.record.seed, false_alarm_rate: self.judge.false_alarm_rate }
    }

    /// The bit depth, crop and mask that the detector applies to each frame.
    pub fn framing(&self) -> &Framing {
        &self.networks[0].framing
    }

    /// Measures novelty by another of the detector's scorers from now on, with that scorer's own
    /// calibration. A network of an ensemble that lacks the scorer is then left out.
    pub fn set_scorer(&mut self, name: &str) -> Result<()> {
        let held = |network: &Network| network.stages.names().into_iter().find(|&it| it == name);
        if !self.networks.iter().any(|network| held(network).is_some()) {
            let mut remedy = format!("use one of {}", self.scorers().join(", "));
            if self.networks[0].settings.scorer(name).is_some_and(|it| it.needs() != Needs::Network)
            {
                remedy += &format!(", or refit the model's weights with the scorer {name}");
            }
            return Err(Error::invalid(format!("this model has no {name} scorer"), remedy));
        }
        let signals: Vec<_> =
            self.networks.iter().filter_map(|it| it.calibration.get(name)).collect();
        self.judge = Judge::new(&signals, &self.record.scenes, self.judge.false_alarm_rate)?;
        self.networks.iter_mut().for_each(|it| it.settings.in_use = held(it).into_iter().collect());
        Ok(())
    }

    /// Calls another share of known frames novel from now on.
    pub fn set_false_alarm_rate(&mut self, false_alarm_rate: f64) -> Result<()> {
        Settings { false_alarm_rate, ..self.settings() }.check()?;
        self.calibration().require_rate(false_alarm_rate)?;
        self.judge.false_alarm_rate = false_alarm_rate;
        Ok(())
    }

    /// The frames that [`Finding::nearest`] refers to. A model without nearest neighbours has none.
    pub fn known_frames(&self) -> &[KnownFrame] {
        self.nearest_network().map_or(&[], |index| &self.networks[index].known)
    }

    /// The files that a known frame's path may stand for: from the working folder, from where the model
    /// was trained on this machine, and from the folders above the model's file.
    pub fn locate<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        let elsewhere = self.folders.iter().map(move |folder| folder.join(path));
        [path.to_owned()].into_iter().chain(elsewhere).filter(|file| file.is_file())
    }

    /// A test of whether the detector was fitted on a frame. For each 100,000 frames that it was fitted
    /// on, about one other frame in 40,000 passes too.
    pub fn fitted_on(&self) -> impl Fn(&Finding) -> bool + use<> {
        let first = self.pipeline();
        let mut fitted = first.fingerprints.clone();
        fitted.extend(first.known.iter().map(|known| known.fingerprint));
        move |found| fitted.contains(&fingerprint(&found.pixels[0]))
    }

    /// The values of a heat map's coldest and hottest colours. Fails if the detector makes no maps.
    pub fn map_scale(&self) -> Result<[f32; 2]> {
        self.map_network().and_then(|index| self.networks[index].map_scale).ok_or_else(|| {
            let problem =
                format!("a {} model cannot say where in a frame the novelty is", self.methods());
            Error::invalid(problem, "train another method; dino is the best at it")
        })
    }

    /// The mean colours of the calibration frames, for trivial baselines.
    pub fn colours(&self) -> &Colours {
        &self.record.colours
    }

    /// The signals of the scorers in use, in the order of [`Finding::margins`].
    pub fn signals(&self) -> &[Signal] {
        &self.judge.signals
    }

    /// The scores of the calibration frames.
    pub fn calibration(&self) -> &Calibration {
        &self.judge.calibration
    }

    /// The detector's settings, origin and threshold.
    pub fn summary(&self) -> Summary {
        let Judge { calibration, scenes, false_alarm_rate, .. } = &self.judge;
        Summary {
            provenance: self.record.provenance.clone(),
            format_version: self.record.format_version,
            seed: self.record.seed,
            networks: self.networks.iter().map(NetworkSummary::of).collect(),
            scorers: self.scorers(),
            crop: self.framing().crop(),
            ignored_share: self.framing().ignored_share(),
            depth: self.framing().depth(),
            calibration_frames: calibration.scores().len(),
            calibration_scenes: *scenes,
            false_alarm_rate: *false_alarm_rate,
            threshold: self.judge.threshold(),
            drives: self.record.drives.clone(),
        }
    }

    /// The index of the network that names the nearest known frames.
    pub(crate) fn nearest_network(&self) -> Option<usize> {
        self.networks
            .iter()
            .position(|network| network.stages.explaining(Explanation::Nearest).is_some())
    }

    /// The index of the network that gives heat maps. Known patches find objects better than a decoder
    /// does, and finer patches better than coarse ones.
    fn map_network(&self) -> Option<usize> {
        let with_maps =
            (0..self.networks.len()).rev().filter(|&it| self.networks[it].map_scale.is_some());
        with_maps.max_by_key(|&it| self.networks[it].shapes().1.map(|patches| patches.size()))
    }

    fn scorers(&self) -> Vec<&'static str> {
        let mut seen = std::collections::HashSet::new();
        self.networks
            .iter()
            .flat_map(|it| it.stages.names())
            .filter(|&name| seen.insert(name))
            .collect()
    }

    fn methods(&self) -> String {
        Vec::from_iter(self.networks.iter().map(|network| network.settings.method.name())).join(",")
    }
}

/// The judge of the scorers that these networks have in use.
pub(crate) fn judge_of(
    networks: &[Network],
    scenes: &[u32],
    false_alarm_rate: f64,
) -> Result<Judge> {
    Judge::new(
        &Vec::from_iter(networks.iter().flat_map(Network::signals_in_use)),
        scenes,
        false_alarm_rate,
    )
}
