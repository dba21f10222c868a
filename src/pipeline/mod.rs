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
use ndarray::{Array2, aview1};
pub(crate) use scoring::finite;
pub use scoring::{Extras, Finding, Score, Scoring};

use crate::data::{Format, Frames, Framing};
use crate::graph::{Mean, Tensor, Trace, Variables};
use crate::stats::{Calibration, Neighbours, OneClassSvm, Pca};
use crate::{Device, Error, Result};

/// A network that turns frames into features.
pub trait Extractor {
    /// The size and colour that frames are brought to.
    fn format(&self) -> Format;

    /// What is done to frames before that.
    fn framing(&self) -> &Framing {
        Framing::NONE
    }

    /// The numbers that black and white stand for.
    fn pixel_range(&self) -> [f64; 2];

    /// The trained variables that [`features`](Self::features) uses.
    fn variables(&self) -> &Variables;

    /// Traces the features of each frame. They may have any shape, and must not depend on the
    /// other frames.
    fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t>;

    /// Traces those together with features of each part of the frame, where it has any.
    fn features_and_patches<'t>(&self, frames: Tensor<'t>) -> (Tensor<'t>, Option<Tensor<'t>>) {
        (self.features(frames), None)
    }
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
    /// The extractor's features of each part of the frame, in a grid.
    pub patches: Option<Tensor<'t>>,
}

/// Scores, and what explains them.
#[derive(Clone, Copy)]
pub struct Evidence<'t> {
    /// One number for each frame.
    pub scores: Tensor<'t>,
    /// One channel that says how novel each part of the frame is.
    pub map: Option<Tensor<'t>>,
    /// The numbers of the nearest known frames, as channels.
    pub nearest: Option<Tensor<'t>>,
}

/// A measure of novelty.
pub trait Scorer {
    /// Traces one number for each frame, higher for a more novel one.
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t>;

    /// Traces those together with whichever of the `wanted` extras it can give.
    fn trace_evidence<'t>(&self, signals: Signals<'t>, _wanted: Extras) -> Evidence<'t> {
        Evidence { scores: self.trace_scores(signals), map: None, nearest: None }
    }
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
        let batch = batch_for(self.extractor.format(), frames.count());
        let mut pass = self.run(device, batch, |signals| vec![signals.projected])?;
        let mut points = Array2::zeros((frames.count(), pass.shapes[0].frame_size()));
        pass.stream_readable(frames, &mut |it| it, |index, rows| {
            points.row_mut(index).assign(&aview1(rows.outputs[0]));
            Ok(())
        })?;
        Ok(points)
    }

    /// The scores of known frames that no stage was fitted on.
    pub fn calibrate(
        &self,
        device: &Device,
        scorer: &dyn Scorer,
        held_out: &dyn Frames,
    ) -> Result<Calibration> {
        let batch = batch_for(self.extractor.format(), held_out.count());
        let mut pass = self
            .run(device, batch, |signals| vec![checked(scorer.trace_scores(signals), signals)])?;
        let mut scores = Vec::new();
        pass.stream_readable(held_out, &mut |it| it, |_, rows| {
            finite(rows.outputs[0][0]).map(|it| scores.push(it))
        })?;
        Ok(Calibration::new(scores))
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
        let mut given = extras;
        let pass = self.run(device, batch, |signals| {
            let Evidence { scores, map, nearest } = scorer.trace_evidence(signals, extras);
            (given.map, given.nearest) = (map.is_some(), nearest.is_some());
            let features = extras.features.then_some(signals.features);
            [Some(checked(scores, signals)), features, map, nearest].into_iter().flatten().collect()
        })?;
        Scoring::new(pass, calibration, false_alarm_rate, given)
    }

    /// Prepares the tensors that `outputs` traces, each of which has a row for each frame.
    ///
    /// The batch changes no result, so one that the device cannot hold is halved until it can.
    pub(crate) fn run(
        &self,
        device: &Device,
        mut batch: usize,
        mut outputs: impl for<'t> FnMut(Signals<'t>) -> Vec<Tensor<'t>>,
    ) -> Result<Inference> {
        loop {
            let trace = Trace::new(self.extractor.variables());
            match Inference::new(
                device,
                self.extractor,
                &trace,
                &outputs(self.signals(&trace, batch)),
                batch,
            ) {
                Err(Error::TooLarge(_)) if batch > 1 => batch /= 2,
                outcome => return outcome,
            }
        }
    }

    pub(crate) fn signals<'t>(&self, trace: &'t Trace, batch: usize) -> Signals<'t> {
        let frames =
            trace.frames(self.extractor.format().shape(batch), self.extractor.pixel_range());
        let (features, patches) = self.extractor.features_and_patches(frames);
        let projected = self.projection.map_or(features, |pca| pca.trace(features));
        Signals { frames, features, projected, patches }
    }
}

fn checked<'t>(scores: Tensor<'t>, signals: Signals<'t>) -> Tensor<'t> {
    scores.require_shape(Mean::OfEachFrame.of(signals.frames.shape()), "a scorer's result");
    scores
}
