//! What follows a network: PCA and the fitted scorers.

use std::sync::Arc;

use ndarray::ArrayView2;

use crate::data::Framing;
use crate::graph::{Shape, Tensor};
use crate::pipeline::{Evidence, Explanation, Fitted, Inputs, KnownPoints, Needs, Outputs, Scorer};
use crate::stats::Pca;
use crate::{Device, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Stages {
    pub pca: Option<Pca>,
    pub scorers: Vec<(Arc<dyn Scorer>, Fitted)>,
}

/// What a network made of some known frames: a row of features for each, and a sample of patches.
pub(crate) type Points<'a> = (ArrayView2<'a, f32>, Option<ArrayView2<'a, f32>>);

impl Stages {
    /// Fits PCA with this many components, and then each scorer.
    pub fn fit(
        device: &Device,
        components: usize,
        scorers: &[Arc<dyn Scorer>],
        (features, patches): Points,
    ) -> Result<Self> {
        let pca = (components > 0).then(|| Pca::fit(device, features, components)).transpose()?;
        let projected = pca.as_ref().map(|pca| pca.transform(device, features)).transpose()?;
        let points = projected.as_ref().map_or(features.view(), |projected| projected.view());
        let known = KnownPoints { points, patches: patches.as_ref().map(|patches| patches.view()) };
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
            let held = self.scorers.iter().find(|(scorer, _)| scorer.name() == *name);
            let (scorer, fitted) = held.expect("a scorer is chosen from those that are held");
            let inputs = Inputs {
                features,
                projected,
                framing,
                projection: self.pca.as_ref(),
                patches: patches.filter(|_| scorer.needs() == Needs::Patches),
                network: frames
                    .filter(|_| scorer.needs() == Needs::Network)
                    .map(|it| (it, outputs)),
            };
            let evidence = scorer.trace(fitted, &inputs)?;
            let expected =
                Shape { batch: features.shape().batch, ..Shape::vector(evidence.names.len()) };
            evidence.signals.require_shape(expected, "a scorer's signals");
            Ok(evidence)
        };
        names.iter().map(evidence).collect()
    }
}
