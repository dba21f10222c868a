//! A network and the stages that are fitted on its features.

use ndarray::{Array2, ArrayView2};
use rand::Rng;
use rand::seq::index::sample;
use serde::{Deserialize, Serialize};

use super::{Network, ScorerName, Settings, maps};
use crate::data::{Frames, Place, fingerprint};
use crate::graph::{Activation, Graph, Tensor, Trace};
use crate::pipeline::{Evidence, Extras, Pipeline, Scorer, Signals, batch_for};
use crate::stats::{Nearest, Neighbours, OneClassSvm, Pca};
use crate::{Device, Result};

/// The memory for the features that PCA is fitted on. It holds the paper's 4,057 of 128,000.
const FEATURE_BYTES: usize = 2 << 30;
/// The same for `knn` without PCA, where the model keeps them. It holds 419,000 of `resnet`'s.
const BANK_BYTES: usize = 512 << 20;
/// The same for the SVM without PCA. Every GPU can bind this much.
const SUPPORT_BYTES: usize = 120 << 20;
/// The known patches that a model keeps.
pub(crate) const BANK_PATCHES: usize = 1 << 14;

/// The detector's gamma as a share of one over the total variance: a kernel twice as wide as the
/// features' spread. With a narrower one, a few stray frames among the known ones each draw an
/// island inside the boundary, and everything like them passes.
const GAMMA_SHARE: f64 = 1.0 / 8.0;

/// A frame that the nearest neighbours were fitted on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownFrame {
    /// Where it was in the data that the model was trained on. See [`Detector::locate`](super::Detector::locate).
    #[serde(flatten)]
    pub place: Place,
    /// The CRC-32 of the frame as the network saw it.
    pub fingerprint: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Stages {
    pub network: Network,
    pub pca: Option<Pca>,
    pub svm: Option<OneClassSvm>,
    pub neighbours: Option<Neighbours>,
    /// The frame behind each of the neighbours.
    pub known: Vec<KnownFrame>,
    pub patches: Option<Neighbours>,
}

/// What a network makes of the frames that the later stages are fitted on.
pub(crate) struct Survey {
    pub known: Vec<KnownFrame>,
    pub features: Array2<f32>,
    /// A sample of their patches, if it has patches.
    pub patches: Option<Array2<f32>>,
}

impl Stages {
    /// A network with nothing after it yet.
    pub fn new(network: Network) -> Self {
        Self { network, pca: None, svm: None, neighbours: None, known: Vec::new(), patches: None }
    }

    /// The most frames whose features fit the memory budget.
    pub fn most_frames(&self, settings: &Settings) -> usize {
        let budget = match (settings.components, settings.scorer) {
            (0, ScorerName::Svm) => SUPPORT_BYTES,
            (0, _) => BANK_BYTES,
            _ => FEATURE_BYTES,
        };
        (budget / (4 * self.network.feature_counts().0)).max(2)
    }

    /// Each frame gives an equal share of the patches, drawn at random.
    pub fn survey(
        &self,
        device: &Device,
        frames: &dyn Frames,
        random: &mut impl Rng,
        tried: &mut dyn FnMut(Result<()>) -> Result<()>,
    ) -> Result<Survey> {
        let (pipeline, count) = (self.pipeline(), frames.count());
        let batch = batch_for(pipeline.extractor.format(), count);
        let mut pass = pipeline
            .run(device, batch, |it| [it.features].into_iter().chain(it.patches).collect())?;
        let (length, patch_length) =
            (pass.shapes[0].frame_size(), pass.shapes.get(1).map(|it| it.channels));
        crate::memory::require(
            (4 * count * length) as u64,
            &format!("fitting on {count} frames' features"),
        )?;
        let kept = pass.shapes.get(1).map(|it| self.network.framing.kept_cells(it.extent().into()));
        let kept: Vec<_> =
            kept.iter().flatten().enumerate().filter(|it| *it.1).map(|it| it.0).collect();
        let (mut known, mut features, mut patches) =
            (vec![], Vec::with_capacity(count * length), vec![]);
        pass.stream_readable(frames, tried, |index, rows| {
            known.push(KnownFrame {
                place: frames.place(index),
                fingerprint: fingerprint(rows.pixels),
            });
            features.extend_from_slice(rows.outputs[0]);
            if let Some(length) = patch_length {
                let share = ((index + 1) * BANK_PATCHES).div_ceil(count)
                    - (index * BANK_PATCHES).div_ceil(count);
                for patch in sample(random, kept.len(), share.min(kept.len())) {
                    patches.extend_from_slice(&rows.outputs[1][kept[patch] * length..][..length]);
                }
            }
            Ok(())
        })?;
        let matrix = |values: Vec<f32>, length| {
            Array2::from_shape_vec((values.len() / length, length), values).expect("rows are whole")
        };
        Ok(Survey {
            known,
            features: matrix(features, length),
            patches: patch_length.map(|it| matrix(patches, it)),
        })
    }

    /// After PCA every scorer is cheap, so all are fitted. Without it, only the chosen one is, and
    /// a pretrained network's neighbours.
    pub fn fit(&mut self, device: &Device, settings: &Settings, survey: Survey) -> Result<()> {
        let features: ArrayView2<f32> = survey.features.view();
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
        if wanted(ScorerName::Knn) || settings.method.is_pretrained() {
            (self.neighbours, self.known) =
                (Some(Neighbours::fit(points, neighbours)?), survey.known);
        }
        self.patches =
            survey.patches.map(|patches| Neighbours::fit(patches.view(), 1)).transpose()?;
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
        let trained = |name: &ScorerName| match name {
            ScorerName::Discriminator => self.network.has_critic,
            ScorerName::Patches => self.patches.is_some(),
            _ => true,
        };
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
        trace.finish(&self.trace(pipeline.signals(&trace, batch), scorers, Extras::default()).0)
    }

    /// The scores by each of `scorers`, and the map and the neighbours if they are needed.
    pub fn trace<'t>(
        &self,
        signals: Signals<'t>,
        scorers: &[ScorerName],
        wanted: Extras,
    ) -> (Vec<Tensor<'t>>, Option<Tensor<'t>>, Option<Nearest<'t>>) {
        let Self { network, pca, svm, neighbours, .. } = self;
        let Signals { features, projected, .. } = signals;
        let map = (wanted.map || scorers.contains(&ScorerName::Patches))
            .then(|| self.map(signals))
            .flatten();
        let neighbours =
            neighbours.as_ref().filter(|_| wanted.nearest || scorers.contains(&ScorerName::Knn));
        let nearest = neighbours.map(|neighbours| neighbours.trace_nearest(projected));
        let scores = scorers.iter().map(|&name| match name {
            ScorerName::Svm => svm.as_ref().map(|svm| svm.trace(projected)),
            ScorerName::Knn => nearest.map(|nearest| nearest.distances.mean_of_channels()),
            ScorerName::Hotelling => pca.as_ref().map(|pca| pca.trace_hotelling(projected)),
            ScorerName::Residual => pca.as_ref().map(|pca| pca.trace_residual(features, projected)),
            ScorerName::Patches => map.map(maps::peak),
            own => network.own_scores(own, signals),
        });
        let scores =
            scores.map(|it| it.expect("a scorer is chosen from those that the stages allow"));
        (scores.collect(), map, nearest)
    }

    /// Each patch's distance to the nearest known one, or else each pixel's error when redrawn.
    fn map<'t>(&self, signals: Signals<'t>) -> Option<Tensor<'t>> {
        let map = match self.patches.as_ref().zip(signals.patches) {
            Some((bank, patches)) => bank.trace_pixels(patches),
            None => {
                let error = self.network.redraw(signals)? + -1.0 * signals.frames;
                (error * error).mean_of_channels().activate(Activation::Root)
            }
        };
        let Network { framing, .. } = &self.network;
        let kept = framing.ignored_share().map(|_| framing.kept_cells(map.shape().extent().into()));
        Some(maps::smoothed(map, self.network.smoothing(), kept))
    }
}

struct Named<'a> {
    stages: &'a Stages,
    name: ScorerName,
}

impl Scorer for Named<'_> {
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t> {
        self.trace_evidence(signals, Extras::default()).scores
    }

    fn trace_evidence<'t>(&self, signals: Signals<'t>, wanted: Extras) -> Evidence<'t> {
        let (scores, map, nearest) = self.stages.trace(signals, &[self.name], wanted);
        let nearest = nearest.filter(|_| wanted.nearest).map(|nearest| nearest.rows);
        Evidence { scores: scores[0], map: map.filter(|_| wanted.map), nearest }
    }
}
