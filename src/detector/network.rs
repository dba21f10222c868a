//! One network of a detector, with its weights and all that follows it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::judge::Signals;
use super::settings::NetworkSettings;
use super::stages::Stages;
use crate::data::{Framing, Place};
use crate::graph::{Graph, Shape, Tensor, Trace, Variables};
use crate::pipeline::{Embeddings, Extractor, Needs, Outputs, Scorer, Step};
use crate::stats::Pca;
use crate::{Error, Result};

/// One of a detector's networks, with its weights, its PCA and its fitted scorers.
#[derive(Clone, Debug)]
pub struct Network {
    pub(crate) settings: NetworkSettings,
    pub(crate) framing: Framing,
    pub(crate) extractor: Arc<dyn Extractor>,
    pub(crate) variables: Variables,
    pub(crate) history: History,
    /// The CRC-32 of each frame that the weights were trained on, which must never calibrate them.
    pub(crate) fingerprints: BTreeSet<u32>,
    /// The file of pretrained weights that the user gave, which also has any text encoder. It is not saved.
    pub(crate) weights_file: Option<PathBuf>,
    /// The embeddings of the scorers' texts.
    pub(crate) texts: Embeddings,
    pub(crate) stages: Stages,
    /// The frame behind each known point, if a scorer names the nearest.
    pub(crate) known: Vec<KnownFrame>,
    /// Each scorer's signals on the calibration frames.
    pub(crate) calibration: BTreeMap<&'static str, Signals>,
    /// The values of a heat map's coldest and hottest colours.
    pub(crate) map_scale: Option<[f32; 2]>,
}

/// How a network was trained.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The number of frames that the network or its scorers were fitted on.
    pub fitted_frames: usize,
    /// The training steps, those of any starting weights included.
    pub steps: usize,
    /// The classes that the network learned to tell apart.
    pub classes: Vec<String>,
    /// Whether the weights were first trained elsewhere, on frames that are not known.
    pub is_imported: bool,
    /// The variables that imported weights lacked, and that have not been trained since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untrained: Vec<String>,
}

/// A frame that the nearest neighbours were fitted on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownFrame {
    /// The frame's place in the training data. [`Detector::locate`](super::Detector::locate) finds its file.
    #[serde(flatten)]
    pub place: Place,
    /// The CRC-32 of the frame as the network saw it.
    pub fingerprint: u32,
}

impl Network {
    /// Declares the network, with weights that are still to be loaded or initialised.
    pub(crate) fn declare(settings: &NetworkSettings, classes: Vec<String>) -> Result<Self> {
        settings.check()?;
        let mut variables = Variables::new();
        let extractor =
            settings.method.declare(&mut variables, settings.format.shape(1), classes.len())?;
        let mut names = HashSet::new();
        if let Some(name) =
            variables.all().map(|it| variables.name(it)).find(|&name| !names.insert(name))
        {
            let problem = format!("{} has two variables named {name}", settings.method.name());
            return Err(Error::invalid(problem, "give each layer a name of its own"));
        }
        Ok(Self {
            settings: settings.clone(),
            framing: Framing::default(),
            extractor,
            variables,
            history: History { classes, ..History::default() },
            fingerprints: BTreeSet::new(),
            weights_file: None,
            texts: Embeddings::new(),
            stages: Stages::default(),
            known: Vec::new(),
            calibration: BTreeMap::new(),
            map_scale: None,
        })
    }

    /// Declares the network, with random weights.
    pub(crate) fn initialized(
        settings: &NetworkSettings,
        classes: Vec<String>,
        random: &mut impl Rng,
    ) -> Result<Self> {
        let mut network = Self::declare(settings, classes)?;
        network.variables.draw(&network.variables.parameters(""), random);
        Ok(network)
    }

    /// The settings that the network was trained with.
    pub fn settings(&self) -> &NetworkSettings {
        &self.settings
    }

    /// The network's weights, under PyTorch's names.
    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    /// The PCA of the network's features, if it has one.
    pub fn projection(&self) -> Option<&Pca> {
        self.stages.pca.as_ref()
    }

    /// The calibration signals of each scorer in use.
    pub(crate) fn signals_in_use(&self) -> impl Iterator<Item = &Signals> {
        self.settings.in_use.iter().map(|name| &self.calibration[name])
    }

    /// One training step on `batch` frames, and its variables: the network's, then the optimiser's.
    pub(crate) fn training_step(&self, batch: usize) -> Result<(Step, Variables)> {
        let schedule = self.settings.schedule.expect("only a network with a schedule is trained");
        let (mut variables, frames) = (self.variables.clone(), self.settings.format.shape(batch));
        let mut step =
            self.extractor.training_step(&mut variables, frames, schedule.learning_rate)?;
        step.graph = step.graph.with_precision(schedule.precision, &mut variables);
        Ok((step, variables))
    }

    /// Traces a batch of frames, and what the network makes of them.
    pub(crate) fn forward<'t>(&self, trace: &'t Trace, batch: usize) -> (Tensor<'t>, Outputs<'t>) {
        let frames = trace.frames(self.settings.format.shape(batch), self.extractor.pixel_range());
        (frames, self.extractor.forward(&self.variables, frames))
    }

    /// The shape of one frame's features, and that of its patches.
    pub(crate) fn shapes(&self) -> (Shape, Option<Shape>) {
        let trace = Trace::new(&self.variables);
        let outputs = self.forward(&trace, 1).1;
        (outputs.features.shape(), outputs.patches.map(|patches| patches.shape()))
    }

    /// The length of each part of one frame's statistics, if a scorer that is kept needs them.
    pub(crate) fn statistics_lengths(&self) -> Vec<usize> {
        let trace = Trace::new(&self.variables);
        self.wanted_statistics(&self.forward(&trace, 1).1)
            .iter()
            .map(|part| part.shape().size())
            .collect()
    }

    /// The parts of the statistics, if a scorer that is kept needs them.
    pub(crate) fn wanted_statistics<'a, 't>(&self, outputs: &'a Outputs<'t>) -> &'a [Tensor<'t>] {
        let is_needed = self.settings.kept_scorers().any(|it| it.needs() == Needs::Statistics);
        if is_needed { &outputs.statistics } else { &[] }
    }

    /// A graph from the bytes of `batch` frames to the signals of these scorers.
    pub(crate) fn scoring_graph(
        &self,
        stages: &Stages,
        names: &[&str],
        batch: usize,
    ) -> Result<Graph> {
        let trace = Trace::new(&self.variables);
        let (frames, outputs) = self.forward(&trace, batch);
        let evidence = stages.trace(names, Some(frames), &outputs, &self.framing)?;
        trace.finish(&Vec::from_iter(evidence.iter().map(|it| it.signals)))
    }

    /// The scorers that a model of this network holds, without any that read untrained variables.
    pub(crate) fn scorers_to_keep(&self) -> Result<Vec<Arc<dyn Scorer>>> {
        let mut kept = Vec::new();
        for scorer in self.settings.kept_scorers() {
            if !self.reads_untrained(scorer)? {
                kept.push(scorer.clone());
            } else if self.settings.in_use.contains(&scorer.name()) {
                let problem = format!("the starting weights have no {}", scorer.name());
                return Err(Error::invalid(
                    problem,
                    "train for an epoch, or choose another scorer",
                ));
            }
        }
        Ok(kept)
    }

    fn reads_untrained(&self, scorer: &Arc<dyn Scorer>) -> Result<bool> {
        if self.history.untrained.is_empty() || scorer.needs() != Needs::Network {
            return Ok(false);
        }
        let graph = self.scoring_graph(
            &Stages::unfitted(std::slice::from_ref(scorer)),
            &[scorer.name()],
            1,
        )?;
        let is_read = |value| graph.nodes.iter().any(|node| node.inputs.contains(&value));
        let is_untrained =
            |it| self.history.untrained.iter().any(|name| name == self.variables.name(it));
        Ok(graph
            .variables
            .iter()
            .any(|&(variable, value)| is_untrained(variable) && is_read(value)))
    }
}
