//! The stages of a detector, for those who bring their own:
//! extractor, then projection, then scorer, then calibration.
//!
//! Each stage traces itself, so that scoring is one graph from a frame's bytes to its score.
//! [`Detector`](crate::Detector) is such a pipeline of the built-in stages, with a file format.
//! `examples/own_network.rs` builds one around a new network and a new scorer.

mod inference;
mod scoring;

pub(crate) use inference::Inference;
pub use inference::batch_for;
use ndarray::Array2;
pub use scoring::{Extras, Finding, Score, Scoring};

use crate::data::{Format, Frames};
use crate::graph::{Mean, Tensor, Trace, Variables};
use crate::stats::{Calibration, Neighbours, OneClassSvm, Pca};
use crate::{Device, Error, Result};

/// A network that turns frames into features.
pub trait Extractor {
    /// The size and colour that frames are brought to.
    fn format(&self) -> Format;

    /// The numbers that black and white stand for.
    fn pixel_range(&self) -> [f64; 2];

    /// The trained variables that [`features`](Self::features) uses.
    fn variables(&self) -> &Variables;

    /// Traces the features of each frame. They may have any shape, and must not depend on the
    /// other frames.
    fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t>;
}

/// What a scorer may look at, for a batch of frames.
#[derive(Clone, Copy)]
pub struct Signals<'t> {
    /// The prepared frames.
    pub frames: Tensor<'t>,
    /// The extractor's features.
    pub features: Tensor<'t>,
    /// The features after the projection, or as they are if there is none.
    pub projected: Tensor<'t>,
}

/// A measure of novelty.
pub trait Scorer {
    /// Traces one number for each frame, higher for a more novel one.
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t>;
}

impl Scorer for OneClassSvm {
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t> {
        self.trace(signals.projected)
    }
}

impl Scorer for Neighbours {
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t> {
        self.trace(signals.projected)
    }
}

/// An extractor, and the projection after it if there is one.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    /// The first stage.
    pub extractor: &'a dyn Extractor,
    /// The second stage.
    pub projection: Option<&'a Pca>,
}

impl Pipeline<'_> {
    /// What these stages make of each frame, as a row: the points to fit the next stage on.
    pub fn points(&self, device: &Device, frames: &dyn Frames) -> Result<Array2<f32>> {
        self.points_of_readable(device, frames, &mut Err)
    }

    /// The scores of known frames that no stage was fitted on.
    pub fn calibrate(
        &self,
        device: &Device,
        scorer: &dyn Scorer,
        held_out: &dyn Frames,
    ) -> Result<Calibration> {
        Ok(self.calibrate_each(device, &[scorer], held_out, &mut Err)?.remove(0))
    }

    /// Readies the whole detector to score on a device, `batch` frames at a time.
    pub fn scoring(
        &self,
        device: &Device,
        scorer: &dyn Scorer,
        calibration: &Calibration,
        false_alarm_rate: f64,
        batch: usize,
        extras: Extras,
    ) -> Result<Scoring> {
        let pass = self.run(device, batch, |signals| {
            let features = extras.features.then_some(signals.features);
            [scores_by(scorer, signals)].into_iter().chain(features).collect()
        })?;
        Scoring::new(pass, calibration, false_alarm_rate, extras)
    }

    /// [`points`](Self::points), where `unreadable` decides whether a damaged frame ends it.
    pub(crate) fn points_of_readable(
        &self,
        device: &Device,
        frames: &dyn Frames,
        unreadable: &mut dyn FnMut(Error) -> Result<()>,
    ) -> Result<Array2<f32>> {
        let batch = batch_for(self.extractor.format(), frames.count());
        let mut pass = self.run(device, batch, |signals| vec![signals.projected])?;
        let length = pass.row_sizes()[0];
        let mut values = Vec::with_capacity(frames.count() * length);
        pass.stream(frames, |_, rows| match rows {
            Ok(rows) => {
                values.extend_from_slice(rows[0]);
                Ok(())
            }
            Err(error) => unreadable(error),
        })?;
        Ok(Array2::from_shape_vec((values.len() / length, length), values).expect("rows are whole"))
    }

    /// Calibrates several scorers in one pass.
    pub(crate) fn calibrate_each(
        &self,
        device: &Device,
        scorers: &[&dyn Scorer],
        held_out: &dyn Frames,
        unreadable: &mut dyn FnMut(Error) -> Result<()>,
    ) -> Result<Vec<Calibration>> {
        let batch = batch_for(self.extractor.format(), held_out.count());
        let mut scores = vec![Vec::new(); scorers.len()];
        let mut pass = self.run(device, batch, |signals| {
            scorers.iter().map(|&it| scores_by(it, signals)).collect()
        })?;
        pass.stream(held_out, |_, rows| match rows {
            Ok(rows) => scores.iter_mut().zip(rows).try_for_each(|(scores, row)| {
                scoring::finite(row[0]).map(|score| scores.push(score))
            }),
            Err(error) => unreadable(error),
        })?;
        Ok(scores.into_iter().map(Calibration::new).collect())
    }

    /// Prepares the tensors that `outputs` traces, each of which has a row for each frame.
    pub(crate) fn run(
        &self,
        device: &Device,
        batch: usize,
        outputs: impl for<'t> Fn(Signals<'t>) -> Vec<Tensor<'t>>,
    ) -> Result<Inference> {
        let trace = Trace::new(self.extractor.variables());
        Inference::new(device, self.extractor, &trace, &outputs(self.signals(&trace, batch)), batch)
    }

    pub(crate) fn signals<'t>(&self, trace: &'t Trace, batch: usize) -> Signals<'t> {
        let frames =
            trace.frames(self.extractor.format().shape(batch), self.extractor.pixel_range());
        let features = self.extractor.features(frames);
        let projected = self.projection.map_or(features, |pca| pca.trace(features));
        Signals { frames, features, projected }
    }
}

fn scores_by<'t>(scorer: &dyn Scorer, signals: Signals<'t>) -> Tensor<'t> {
    let scores = scorer.trace_scores(signals);
    scores.require_shape(Mean::OfEachFrame.of(signals.frames.shape()), "a scorer's result");
    scores
}
