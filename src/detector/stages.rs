//! A network and the stages that are fitted on its features.

use ndarray::ArrayView2;

use super::{Network, ScorerName, Settings};
use crate::graph::{Graph, Tensor, Trace};
use crate::pipeline::{Pipeline, Scorer, Signals};
use crate::stats::{Neighbours, OneClassSvm, Pca};
use crate::{Device, Result};

/// The memory for the features that PCA is fitted on. It holds the paper's 4,057 of 128,000.
const FEATURE_BYTES: usize = 2 << 30;
/// The same without PCA, where the model keeps the features. Every GPU can bind this much.
const KEPT_FEATURE_BYTES: usize = 120 << 20;

/// The detector's gamma as a share of one over the total variance: a kernel twice as wide as the
/// features' spread. With a narrower one, a few stray frames among the known ones each draw an
/// island inside the boundary, and everything like them passes.
const GAMMA_SHARE: f64 = 1.0 / 8.0;

#[derive(Clone, Debug)]
pub(crate) struct Stages {
    pub network: Network,
    pub pca: Option<Pca>,
    pub svm: Option<OneClassSvm>,
    pub neighbours: Option<Neighbours>,
}

impl Stages {
    /// A network with nothing after it yet.
    pub fn new(network: Network) -> Self {
        Self { network, pca: None, svm: None, neighbours: None }
    }

    /// The most frames whose features fit the memory budget.
    pub fn most_frames(&self, settings: &Settings) -> usize {
        let budget = if settings.components > 0 { FEATURE_BYTES } else { KEPT_FEATURE_BYTES };
        (budget / (4 * self.network.feature_count())).max(2)
    }

    /// After PCA every scorer is cheap, so all are fitted. Without it, only the chosen one is.
    pub fn fit(
        &mut self,
        device: &Device,
        settings: &Settings,
        features: ArrayView2<f32>,
    ) -> Result<()> {
        let Settings { components, scorer, nu, gamma, neighbours, .. } = *settings;
        self.pca = (components > 0).then(|| Pca::fit(device, features, components)).transpose()?;
        let projected = self.pca.as_ref().map(|pca| pca.transform(device, features)).transpose()?;
        let points = projected.as_ref().map_or(features.view(), |projected| projected.view());
        let fit_svm = || {
            let gamma = match gamma {
                Some(gamma) => gamma,
                None => GAMMA_SHARE * OneClassSvm::gamma_for(points)?,
            };
            OneClassSvm::fit(points, nu, Some(gamma))
        };
        let wanted = |name| components > 0 || scorer == name;
        self.svm = wanted(ScorerName::Svm).then(fit_svm).transpose()?;
        self.neighbours =
            wanted(ScorerName::Knn).then(|| Neighbours::fit(points, neighbours)).transpose()?;
        Ok(())
    }

    /// The scorers that these stages allow.
    pub fn scorers(&self, settings: &Settings) -> Vec<ScorerName> {
        let leaves_some_out = |pca: &Pca| pca.components().nrows() < pca.components().ncols();
        let fitted = [
            (ScorerName::Svm, self.svm.is_some()),
            (ScorerName::Knn, self.neighbours.is_some()),
            (ScorerName::Hotelling, self.pca.is_some()),
            (ScorerName::Residual, self.pca.as_ref().is_some_and(leaves_some_out)),
        ];
        let fitted = fitted.into_iter().filter_map(|(name, present)| present.then_some(name));
        let own = settings.method.own_scorers().iter().copied();
        let trained =
            |&name: &ScorerName| name != ScorerName::Discriminator || self.network.has_critic;
        fitted.chain(own.filter(trained)).collect()
    }

    pub fn pipeline(&self) -> Pipeline<'_> {
        Pipeline { extractor: &self.network, projection: self.pca.as_ref() }
    }

    /// One of [`scorers`](Self::scorers).
    pub fn scorer(&self, name: ScorerName) -> impl Scorer {
        Named { stages: self, name }
    }

    /// A graph from `batch` frames' bytes to their scores by each of these.
    pub fn scoring_graph(&self, scorers: &[ScorerName], batch: usize) -> Result<Graph> {
        let (pipeline, trace) = (self.pipeline(), Trace::new(&self.network.variables));
        let signals = pipeline.signals(&trace, batch);
        let scores: Vec<_> =
            scorers.iter().map(|&it| self.scorer(it).trace_scores(signals)).collect();
        trace.finish(&scores)
    }
}

struct Named<'a> {
    stages: &'a Stages,
    name: ScorerName,
}

impl Scorer for Named<'_> {
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t> {
        let Stages { network, pca, svm, neighbours } = self.stages;
        let Signals { features, projected, .. } = signals;
        let scores = match self.name {
            ScorerName::Svm => svm.as_ref().map(|svm| svm.trace(projected)),
            ScorerName::Knn => neighbours.as_ref().map(|neighbours| neighbours.trace(projected)),
            ScorerName::Hotelling => pca.as_ref().map(|pca| pca.trace_hotelling(projected)),
            ScorerName::Residual => pca.as_ref().map(|pca| pca.trace_residual(features, projected)),
            own => network.own_scores(own, signals),
        };
        scores.expect("a scorer is chosen from those that the stages allow")
    }
}
