//! What `oddroad info` shows of a model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::network::{History, Network};
use crate::data::{Crop, Depth, Format};
use crate::pipeline::Schedule;

/// A detector's settings, origin and threshold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of this crate and the device that trained the detector.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// The format of the file that the detector was loaded from, or else the current one.
    pub format_version: u32,
    /// The seed of the training run.
    pub seed: u64,
    /// The detector's networks.
    pub networks: Vec<NetworkSummary>,
    /// The names that [`Detector::set_scorer`](super::Detector::set_scorer) takes.
    pub scorers: Vec<&'static str>,
    /// The part of each frame that the detector looks at.
    pub crop: Option<Crop>,
    /// The share of each frame that the detector ignores.
    pub ignored_share: Option<f64>,
    /// The values that its frames span.
    pub depth: Option<Depth>,
    /// The number of frames that the detector was calibrated on.
    pub calibration_frames: usize,
    /// The number of distinct scenes among those frames. Near copies count as one, except among frames
    /// that were given for calibration, and in a model of format 1.
    pub calibration_scenes: usize,
    /// The share of known frames that may be called novel.
    pub false_alarm_rate: f64,
    /// The score above which a frame is novel.
    pub threshold: f32,
    /// How each known drive fared in calibration, the most often flagged first.
    pub drives: Vec<Drive>,
}

/// Where a detector was trained.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The version of this crate.
    pub version: String,
    /// The device's name.
    pub device: String,
}

/// How one known drive fared when nothing was fitted on its frames.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drive {
    /// The video or the folder.
    pub name: String,
    /// The number of its frames that were scored.
    pub frames: usize,
    /// How many of those were called novel.
    pub flagged: usize,
    /// Whether the whole drive was left out. A trained network may have seen other parts of it.
    pub is_left_out: bool,
}

/// One network's settings and size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NetworkSummary {
    /// The method's name.
    pub method: &'static str,
    /// The method, its layers and its frames, in words.
    pub description: String,
    /// The size and colour that frames are brought to.
    pub format: Format,
    /// How the network was last trained, unless it is pretrained.
    #[serde(flatten)]
    pub schedule: Option<Schedule>,
    /// The frames, steps and classes that the network was fitted on.
    #[serde(flatten)]
    pub history: History,
    /// The number of learned values.
    pub parameters: usize,
    /// The length of a frame's features.
    pub features: usize,
    /// The principal components that were asked for.
    pub components: usize,
    /// The share of the features' variance in each principal component that was kept.
    pub explained_variance: Vec<f32>,
    /// The names of the scorers in use, joined by commas.
    pub scorer: String,
    /// The scorers that the network can use without being fitted again.
    pub scorers: Vec<&'static str>,
    /// The settings of the method and of those scorers, and what the scorers say of their fit.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl NetworkSummary {
    pub(super) fn of(network: &Network) -> Self {
        let Network { settings, variables, stages, .. } = network;
        let fields = |json: Value| json.as_object().cloned().unwrap_or_default();
        let mut details = fields(settings.method.to_json());
        for (scorer, fitted) in &stages.scorers {
            details.extend(fields(scorer.to_json()).into_iter().chain(scorer.facts(fitted)));
        }
        Self {
            method: settings.method.name(),
            description: settings.describe(),
            format: settings.format,
            schedule: settings.schedule,
            history: network.history.clone(),
            parameters: variables.parameters("").into_iter().map(|it| variables[it].len()).sum(),
            features: network.shapes().0.size(),
            components: settings.components,
            explained_variance: stages
                .pca
                .iter()
                .flat_map(|pca| pca.explained_variance())
                .collect(),
            scorer: settings.in_use.join(","),
            scorers: stages.names(),
            details,
        }
    }
}
