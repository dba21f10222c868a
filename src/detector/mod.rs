//! A detector: trained on known frames, calibrated on held-out ones, and kept in one file.

mod checkpoint;
#[cfg(feature = "download")]
mod download;
mod evaluation;
mod events;
mod file;
mod fitting;
mod held_out;
mod hub;
mod known_folders;
mod maps;
mod network;
mod order;
mod settings;
mod stages;
mod step_size;
mod steps;
mod training;
mod weights;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use checkpoint::Checkpoint;
pub use evaluation::{Evaluation, Figures, Truth};
pub use events::{Event, Progress};
pub use file::FORMAT_VERSION;
use fitting::Norms;
use image::DynamicImage;
pub(crate) use network::Network;
use serde::{Deserialize, Serialize};
pub use settings::{Method, ScorerName, Settings};
pub use stages::KnownFrame;
pub(crate) use stages::{BANK_PATCHES, Stages, Survey};
pub(crate) use step_size::vet_training;
pub(crate) use steps::LAG;
pub use training::Training;
pub use weights::Weights;

use crate::data::{Crop, Depth, Frames, Framing, fingerprint};
use crate::pipeline::{Extractor, Extras, Pipeline, Score, Scoring, batch_for};
use crate::stats::{Calibration, Colours};
use crate::{Device, Error, Result};

/// A trained model with its calibration. It belongs to no device.
#[derive(Clone, Debug)]
pub struct Detector {
    settings: Settings,
    provenance: Provenance,
    stages: Stages,
    norms: Norms,
    /// Of the frames that the network was fitted on, which a later run must not calibrate on.
    fingerprints: BTreeSet<u32>,
    /// Where the known frames' paths may start on this machine. They are not saved in the model.
    folders: Vec<PathBuf>,
}

/// How a detector came to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The version of this crate that trained it.
    pub version: String,
    /// The device that it was trained on.
    pub device: String,
    /// The frames that it was fitted on.
    pub fitted_frames: usize,
    /// The steps that its network has taken, those of any starting weights included.
    pub steps: usize,
    /// The classes that a classifier learned.
    pub classes: Vec<String>,
}

/// What `oddroad info` shows.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The version of the file format that this crate writes.
    pub format_version: u32,
    /// What it was trained with.
    #[serde(flatten)]
    pub settings: Settings,
    /// How it came to be.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// The part of each frame that it looks at.
    pub crop: Option<Crop>,
    /// The share of each frame that it ignores.
    pub ignored_share: Option<f64>,
    /// The values that its frames span.
    pub depth: Option<Depth>,
    /// The number of learned values in the network.
    pub parameters: usize,
    /// The length of a frame's features.
    pub features: usize,
    /// The share of the features' variance in each principal component that was kept.
    pub explained_variance: Vec<f32>,
    /// The SVM's support vectors, if it has an SVM.
    pub support_vectors: Option<usize>,
    /// The gamma that the SVM used, whether given or taken from the data.
    pub fitted_gamma: Option<f32>,
    /// The scorers that it can use without being fitted again.
    pub scorers: Vec<ScorerName>,
    /// The held-out frames that it was calibrated on.
    pub calibration_frames: usize,
    /// The score above which a frame is novel.
    pub threshold: f32,
}

impl Detector {
    /// Trains on known frames, and calibrates on a fifth of them that it holds out.
    ///
    /// A frame that cannot be read is an error here. [`Training`] can skip those, report progress,
    /// start from trained weights and take separate frames for calibration.
    pub fn train(device: &Device, frames: &dyn Frames, settings: &Settings) -> Result<Self> {
        Training::new(device, settings).run(frames)
    }

    /// Readies it to score on a device, `batch` frames at a time.
    ///
    /// The batch changes the speed and not the scores: take 1 for a live camera, and
    /// [`batch_for`](Self::batch_for) for a pile of frames.
    pub fn scoring(&self, device: &Device, batch: usize) -> Result<Scoring> {
        self.scoring_with(device, batch, Extras::default())
    }

    /// The same, with more about each frame in what [`Scoring::stream`] finds.
    pub fn scoring_with(&self, device: &Device, batch: usize, extras: Extras) -> Result<Scoring> {
        let (scorer, rate) =
            (self.stages.scorer(self.settings.scorer), self.settings.false_alarm_rate);
        self.pipeline().scoring(device, &scorer, self.calibration(), rate, batch, extras)
    }

    /// A batch that scores this many frames quickly in bounded memory.
    pub fn batch_for(&self, frames: usize) -> usize {
        batch_for(self.settings.format, frames)
    }

    /// The score of every frame, in order. A frame that cannot be read is an error here;
    /// [`Scoring::stream`] goes on past those.
    pub fn score(&self, device: &Device, frames: &dyn Frames) -> Result<Vec<Score>> {
        self.scoring(device, self.batch_for(frames.count()))?.score_all(frames)
    }

    /// Each frame as the network redraws it, at the network's size. Only an autoencoder can.
    pub fn reconstruct(&self, device: &Device, frames: &dyn Frames) -> Result<Vec<DynamicImage>> {
        let (network, batch) = (&self.stages.network, self.batch_for(frames.count()));
        let mut pass =
            self.pipeline().run(device, batch, |it| network.redraw(it).into_iter().collect())?;
        if pass.shapes.is_empty() {
            return Err(Error::invalid(
                format!("a {} model does not redraw frames", self.settings.method),
                "train with --method convae or ganomaly",
            ));
        }
        let [low, high] = network.pixel_range();
        let byte = |&value: &f32| (255.0 * (f64::from(value) - low) / (high - low)).round() as u8;
        let mut pictures = Vec::new();
        pass.stream_readable(frames, &mut |it| it, |_, rows| {
            pictures.push(network.format().picture(rows.outputs[0].iter().map(byte).collect()));
            Ok(())
        })?;
        Ok(pictures)
    }

    /// Its network and its PCA, to look into or to put another scorer after.
    pub fn pipeline(&self) -> Pipeline<'_> {
        self.stages.pipeline()
    }

    /// What it was trained with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What it does to each frame before resizing it.
    pub fn framing(&self) -> &Framing {
        &self.stages.network.framing
    }

    /// Measures novelty by another of its scorers from now on, with that scorer's own calibration.
    pub fn set_scorer(&mut self, scorer: ScorerName) -> Result<()> {
        if !self.norms.calibrations.contains_key(&scorer) {
            let others = settings::one_of(self.norms.calibrations.keys().copied());
            let mut remedy = format!("use {others}");
            if ScorerName::ON_FEATURES.contains(&scorer) {
                remedy += &format!(", or train with --weights MODEL --epochs 0 --scorer {scorer}");
            }
            return Err(Error::invalid(format!("this model has no {scorer} scorer"), remedy));
        }
        self.settings.scorer = scorer;
        Ok(())
    }

    /// Calls another share of known frames novel from now on.
    pub fn set_false_alarm_rate(&mut self, false_alarm_rate: f64) -> Result<()> {
        let settings = Settings { false_alarm_rate, ..self.settings };
        settings.check()?;
        self.calibration().require_rate(false_alarm_rate).map(|()| self.settings = settings)
    }

    /// The frames that [`Finding::nearest`](crate::Finding::nearest) refers to. A model without
    /// nearest neighbours has none.
    pub fn known_frames(&self) -> &[KnownFrame] {
        &self.stages.known
    }

    /// A test of whether it was fitted on a frame, given its [`pixels`](crate::Finding::pixels).
    /// About one other frame in 40,000 passes too, for each 100,000 that it was fitted on.
    pub fn fitted_on(&self) -> impl Fn(&[u8]) -> bool + use<> {
        let mut fitted = self.fingerprints.clone();
        fitted.extend(self.stages.known.iter().map(|known| known.fingerprint));
        move |pixels| fitted.contains(&fingerprint(pixels))
    }

    /// The values of a heat map's coldest and hottest colours. Fails if it makes no heat maps.
    pub fn map_scale(&self) -> Result<[f32; 2]> {
        self.norms.map_scale.ok_or_else(|| {
            let problem = format!(
                "a {} model cannot say where in a frame the novelty is",
                self.settings.method
            );
            Error::invalid(problem, "train with another --method; dino is the best at it")
        })
    }

    /// The mean colours of the held-out frames, for trivial baselines.
    pub fn colours(&self) -> &Colours {
        &self.norms.colours
    }

    /// The scores of the held-out frames.
    pub fn calibration(&self) -> &Calibration {
        &self.norms.calibrations[&self.settings.scorer]
    }

    /// Its settings, origin, stages and threshold.
    pub fn summary(&self) -> Summary {
        let Stages { network, pca, svm, .. } = &self.stages;
        let parameters = network.variables.parameters("").into_iter();
        let threshold = self.calibration().threshold(self.settings.false_alarm_rate);
        Summary {
            format_version: FORMAT_VERSION,
            settings: self.settings,
            provenance: self.provenance.clone(),
            crop: self.framing().crop(),
            ignored_share: self.framing().ignored_share(),
            depth: self.framing().depth(),
            parameters: parameters.map(|parameter| network.variables[parameter].len()).sum(),
            features: network.feature_counts().0,
            explained_variance: pca.iter().flat_map(|pca| pca.explained_variance()).collect(),
            support_vectors: svm.as_ref().map(|svm| svm.weights().len()),
            fitted_gamma: svm.as_ref().map(|svm| svm.gamma()),
            scorers: self.norms.calibrations.keys().copied().collect(),
            calibration_frames: self.calibration().scores().len(),
            threshold: threshold.expect("training and loading require enough calibration frames"),
        }
    }
}
