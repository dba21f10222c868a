//! A network to start training from.

use std::collections::BTreeSet;

use super::{Detector, Network, Settings};
use crate::data::Framing;
use crate::graph::Variables;

/// A trained network: a detector's, or one that [`load`](Self::load) finds in a file.
#[derive(Clone, Debug)]
pub struct Weights {
    pub(super) settings: Settings,
    pub(super) network: Network,
    pub(super) classes: Vec<String>,
    pub(super) steps: usize,
    pub(super) fitted_frames: usize,
    /// Of the frames that it was fitted on, unless it was trained elsewhere.
    pub(super) fingerprints: Option<BTreeSet<u32>>,
}

impl Weights {
    /// What it was trained with or, for a network from elsewhere, its shape and the usual recipe.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What was done to the frames that it was trained on.
    pub fn framing(&self) -> &Framing {
        &self.network.framing
    }

    /// The network's variables, under PyTorch's names.
    pub fn variables(&self) -> &Variables {
        &self.network.variables
    }

    /// Whether the frames that it was fitted on are known, and so can be kept from calibrating it.
    pub fn knows_its_frames(&self) -> bool {
        self.fingerprints.is_some()
    }
}

impl From<&Detector> for Weights {
    fn from(detector: &Detector) -> Self {
        Self {
            settings: detector.settings,
            network: detector.stages.network.clone(),
            classes: detector.provenance.classes.clone(),
            steps: detector.provenance.steps,
            fitted_frames: detector.provenance.fitted_frames,
            fingerprints: Some(detector.fingerprints.clone()),
        }
    }
}
