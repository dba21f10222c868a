//! What follows a network: PCA and the fitted scorers.

use std::sync::Arc;

use ndarray::ArrayView2;

use crate::data::Framing;
use crate::graph::{Shape, Tensor};
use crate::pipeline::{
    Evidence, Explanation, FaultyFrames, Fitted, Inputs, KnownPoints, Needs, Outputs, Scorer,
    Signal,
};
use crate::stats::Pca;
use crate::{Device, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Stages {
    pub pca: Option<Pca>,
    pub scorers: Vec<(Arc<dyn Scorer>, Fitted)>,
}

impl Stages {
    /// Fits PCA with this many components on the features in `known`, and then each scorer.
    pub fn fit(
        device: &Device,
        components: usize,
        scorers: &[Arc<dyn Scorer>],
        known: KnownPoints,
    ) -> Result<Self> {
        let pca =
            (components > 0).then(|| Pca::fit(device, known.points, components)).transpose()?;
        let project = |points: ArrayView2<f32>| match &pca {
            Some(pca) if !points.is_empty() => pca.transform(device, points).map(Some),
            _ => Ok(None),
        };
        let points = project(known.points)?;
        let faulty = project(known.faulty.points.view())?
            .map(|points| FaultyFrames { points, ..known.faulty.clone() });
        let known = KnownPoints {
            points: points.as_ref().map_or(known.points.view(), |points| points.view()),
            patches: known.patches.as_ref().map(|patches| patches.view()),
            statistics: known.statistics.view(),
            faulty: faulty.as_ref().unwrap_or(known.faulty),
            texts: known.texts,
        };
        let fit = |scorer: &Arc<dyn Scorer>| match scorer.needs() {
            Needs::Network => Ok((scorer.clone(), Fitted::default())),
            _ => Ok((scorer.clone(), scorer.fit(device, &known)?)),
        };
        Ok(Self { scorers: scorers.iter().map(fit).collect::<Result<_>>()?, pca })
    }

    /// Scorers that need no fitting.
    pub fn unfitted(scorers: &[Arc<dyn Scorer>]) -> Self {
        Self {
            pca: None,
            scorers: scorers.iter().map(|it| (it.clone(), Fitted::default())).collect(),
        }
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.scorers.iter().map(|(scorer, _)| scorer.name()).collect()
    }

    /// What each signal of the named scorer stands for.
    pub fn signals(&self, name: &str) -> Vec<Signal> {
        let (scorer, fitted) = self.named(name);
        scorer.signals(fitted)
    }

    pub fn named(&self, name: &str) -> &(Arc<dyn Scorer>, Fitted) {
        let held = self.scorers.iter().find(|(scorer, _)| scorer.name() == name);
        held.expect("a scorer is chosen from those that are held")
    }

    /// The first scorer that gives this explanation.
    pub fn explaining(&self, explanation: Explanation) -> Option<&Arc<dyn Scorer>> {
        self.scorers.iter().map(|it| &it.0).find(|scorer| scorer.explanation() == Some(explanation))
    }

    /// The evidence of each of the named scorers. Without the `frames`, only fitted ones can be traced.
    pub fn trace<'t>(
        &self,
        names: &[&str],
        frames: Option<Tensor<'t>>,
        outputs: &Outputs<'t>,
        framing: &Framing,
    ) -> Result<Vec<Evidence<'t>>> {
        let Outputs { features, patches, .. } = *outputs;
        let projected = self.pca.as_ref().map_or(features, |pca| pca.trace(features));
        let evidence = |name: &&str| {
            let (scorer, fitted) = self.named(name);
            let inputs = Inputs {
                features,
                projected,
                framing,
                projection: self.pca.as_ref(),
                patches: patches.filter(|_| scorer.needs() == Needs::Patches),
                statistics: if scorer.needs() == Needs::Statistics {
                    &outputs.statistics
                } else {
                    &[]
                },
                network: frames
                    .filter(|_| scorer.needs() == Needs::Network)
                    .map(|it| (it, outputs)),
            };
            let evidence = scorer.trace(fitted, &inputs)?;
            let expected = Shape {
                batch: features.shape().batch,
                ..Shape::vector(scorer.signals(fitted).len())
            };
            evidence.signals.require_shape(expected, "a scorer's signals");
            Ok(evidence)
        };
        names.iter().map(evidence).collect()
    }
}
