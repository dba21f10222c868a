//! A measure of novelty.

use std::fmt::Debug;

use ndarray::Array1;
use serde_json::{Map, Value};

use super::{Fitted, KnownPoints, Outputs, Signal, StoredScorer};
use crate::data::Framing;
use crate::graph::Tensor;
use crate::stats::Pca;
use crate::{Device, Error, Result};

/// A measure of novelty. A value of the implementing type holds its settings, and what it learns from
/// known frames goes into [`Fitted`] arrays.
pub trait Scorer: StoredScorer + Debug + Send + Sync {
    /// The name in a model file and on the command line.
    fn name(&self) -> &'static str;

    /// Traces the signals of a batch of frames, each of which is higher for a more novel frame.
    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>>;

    /// What each channel of the traced signals stands for.
    fn signals(&self, _fitted: &Fitted) -> Vec<Signal> {
        vec![Signal::UNFAMILIAR]
    }

    /// Whether [`fit`](Self::fit) needs known frames with simulated camera faults.
    fn learns_from_faults(&self) -> bool {
        false
    }

    /// The texts whose embeddings [`fit`](Self::fit) needs.
    fn texts(&self) -> Vec<String> {
        Vec::new()
    }

    /// What the scorer looks at.
    fn needs(&self) -> Needs {
        Needs::Features
    }

    /// Learns from known frames. With a pretrained network, this runs once more for each fold.
    fn fit(&self, _device: &Device, _known: &KnownPoints) -> Result<Fitted> {
        Ok(Fitted::default())
    }

    /// One line for `--help`.
    fn about(&self) -> &'static str {
        ""
    }

    /// Fails if a setting is out of range.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Fails if the scorer would measure nothing after this projection.
    fn check_projection(&self, _projection: &Pca) -> Result<()> {
        Ok(())
    }

    /// What its [`Evidence`] has beside the signals.
    fn explanation(&self) -> Option<Explanation> {
        None
    }

    /// The most bytes of features that it can be fitted on without PCA. More frames are sampled.
    fn memory_budget(&self) -> usize {
        512 << 20
    }

    /// The highest value that its signal can reach, if there is one.
    fn ceiling(&self, _fitted: &Fitted) -> Option<f32> {
        None
    }

    /// The score of each point that it was fitted on among the others, if it can leave one out.
    fn score_known(&self, _device: &Device, _fitted: &Fitted) -> Option<Result<Array1<f32>>> {
        None
    }

    /// Figures about what it has learned, for `info`.
    fn facts(&self, _fitted: &Fitted) -> Map<String, Value> {
        Map::new()
    }
}

/// What a scorer looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Needs {
    /// The frames and all the network's outputs. Such a scorer is not fitted.
    Network,
    /// The features, after PCA if there is one.
    Features,
    /// The features and their principal components.
    Components,
    /// The patches.
    Patches,
    /// The statistics of the network's channels.
    Statistics,
}

/// How a scorer explains its signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Explanation {
    /// By [`Evidence::map`].
    Map,
    /// By [`Evidence::nearest`].
    Nearest,
}

/// What a scorer is given for a batch of frames.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Inputs<'a, 't> {
    /// The network's features.
    pub features: Tensor<'t>,
    /// The features after PCA, or as they are if there is none.
    pub projected: Tensor<'t>,
    /// The part of each frame that counts.
    pub framing: &'a Framing,
    pub(crate) projection: Option<&'a Pca>,
    pub(crate) patches: Option<Tensor<'t>>,
    pub(crate) statistics: &'a [Tensor<'t>],
    pub(crate) network: Option<(Tensor<'t>, &'a Outputs<'t>)>,
}

impl<'a, 't> Inputs<'a, 't> {
    /// The PCA, for a scorer that needs [`Needs::Components`].
    pub fn projection(&self) -> Result<&'a Pca> {
        self.projection.ok_or_else(|| not_given("principal components"))
    }

    /// The patches, for a scorer that needs [`Needs::Patches`].
    pub fn patches(&self) -> Result<Tensor<'t>> {
        self.patches.ok_or_else(|| not_given("patches"))
    }

    /// The parts of each frame's statistics, for a scorer that needs [`Needs::Statistics`].
    pub fn statistics(&self) -> Result<&'a [Tensor<'t>]> {
        Some(self.statistics).filter(|it| !it.is_empty()).ok_or_else(|| not_given("statistics"))
    }

    /// The frames and the network's outputs, for a scorer that needs [`Needs::Network`].
    pub fn network(&self) -> Result<(Tensor<'t>, &'a Outputs<'t>)> {
        self.network.ok_or_else(|| not_given("the frames"))
    }
}

fn not_given(what: &str) -> Error {
    Error::invalid(
        format!("a scorer asks for {what}, which it is not given"),
        "correct its `needs`",
    )
}

/// A scorer's signals for a batch of frames, and what explains them.
#[derive(Clone)]
pub struct Evidence<'t> {
    /// For each frame, a channel for each of the scorer's [`signals`](Scorer::signals).
    pub signals: Tensor<'t>,
    /// One channel that says how novel each part of a frame is.
    pub map: Option<Tensor<'t>>,
    /// The rows of the nearest [known points](KnownPoints::points), as channels.
    pub nearest: Option<Tensor<'t>>,
}

impl<'t> Evidence<'t> {
    /// Signals, and nothing to explain them.
    pub fn new(signals: Tensor<'t>) -> Self {
        Self { signals, map: None, nearest: None }
    }
}
