//! Runs frames through a trained network.

use std::collections::VecDeque;

use image::DynamicImage;
use ndarray::{Array4, ArrayView3, Axis};
use serde::Serialize;

use super::Detector;
use crate::data::{Batch, Format, Frames, Prepared, with_batches};
use crate::graph::{Feed, Graph, Variables};
use crate::models::ganomaly::PIXEL_RANGE;
use crate::{Device, Error, Program, Result};

/// The pixels in a batch, past which more frames gain no speed.
const BATCH_PIXELS: usize = 1 << 18;
const LARGEST_BATCH: usize = 64;

/// The verdict on one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// Higher is more novel.
    pub score: f32,
    /// How often a known frame scores at least this high.
    pub p_value: f64,
    /// Whether the p-value is at most the detector's false-alarm rate.
    pub novel: bool,
}

/// A detector that is ready to score on one device.
pub struct Scoring<'d> {
    detector: &'d Detector,
    pass: Inference,
}

impl<'d> Scoring<'d> {
    pub(super) fn new(detector: &'d Detector, device: &Device, batch: usize) -> Result<Self> {
        let Detector { settings, model, variables, .. } = detector;
        let graph = model.scoring(variables, batch, &[settings.scorer])?;
        let pass = Inference::new(device, &graph, variables, settings.format, batch)?;
        Ok(Self { detector, pass })
    }

    /// Scores one frame, on the calling thread.
    pub fn score(&mut self, frame: &DynamicImage) -> Result<Score> {
        self.pass.submit(self.pass.format.prepare(frame)?)?;
        self.detector.judge(self.pass.receive()?[0][[0; 4]])
    }

    /// Calls `each` with every frame's index and score, in order, as they are computed.
    ///
    /// A frame that cannot be read comes as an error, and the rest go on. The stream ends when the
    /// device fails or `each` returns an error.
    pub fn stream(
        &mut self,
        frames: &dyn Frames,
        mut each: impl FnMut(usize, Result<Score>) -> Result<()>,
    ) -> Result<()> {
        self.pass.stream(frames, |index, outputs| match outputs {
            Ok(outputs) => each(index, Ok(self.detector.judge(outputs[0].sum())?)),
            Err(unreadable) => each(index, Err(unreadable)),
        })
    }
}

impl Detector {
    /// Each frame as the generator redraws it, at the network's size.
    pub fn reconstruct(&self, device: &Device, frames: &dyn Frames) -> Result<Vec<DynamicImage>> {
        let (format, batch) = (self.settings.format, self.batch_for(frames.count()));
        let graph = self.model.redrawing(&self.variables, batch)?;
        let [low, high] = PIXEL_RANGE;
        let byte = |&value: &f32| (255.0 * (f64::from(value) - low) / (high - low)).round() as u8;
        let mut pictures = Vec::new();
        Inference::new(device, &graph, &self.variables, format, batch)?.stream(
            frames,
            |_, it| {
                it.map(|outputs| {
                    pictures.push(format.picture(outputs[0].iter().map(byte).collect()))
                })
            },
        )?;
        Ok(pictures)
    }

    fn judge(&self, score: f32) -> Result<Score> {
        let p_value = self.calibration().p_value(finite(score)?);
        Ok(Score { score, p_value, novel: p_value <= self.settings.false_alarm_rate })
    }
}

pub(super) fn finite(score: f32) -> Result<f32> {
    if score.is_finite() {
        return Ok(score);
    }
    Err(Error::invalid(
        format!("the network gave a score of {score}"),
        "test the driver with `oddroad check`, or train again with a lower --learning-rate",
    ))
}

/// Equal batches that cover the frames with little padding.
pub(super) fn batch_for(format: Format, frames: usize) -> usize {
    let largest = (BATCH_PIXELS / format.shape(1).pixels()).clamp(1, LARGEST_BATCH);
    frames.max(1).div_ceil(frames.max(1).div_ceil(largest))
}

/// A program that takes a batch of frames, and whose outputs have a row for each.
pub(super) struct Inference {
    program: Program,
    format: Format,
    batch: usize,
}

impl Inference {
    pub fn new(
        device: &Device,
        graph: &Graph,
        variables: &Variables,
        format: Format,
        batch: usize,
    ) -> Result<Self> {
        Ok(Self { program: device.compile(graph, variables)?, format, batch })
    }

    /// Calls `each` with every frame's index and its row of each output, in order.
    pub fn stream(
        &mut self,
        frames: &dyn Frames,
        mut each: impl FnMut(usize, Result<Vec<ArrayView3<f32>>>) -> Result<()>,
    ) -> Result<()> {
        let (prepared, size) = (Prepared::new(frames, self.format, 0), self.batch);
        let mut order = 0..frames.count();
        let batches = std::iter::repeat_with(move || prepared.batch(&mut order, size));
        let streamed = with_batches(batches.take_while(|it| !it.tried.is_empty()), |batches| {
            // One batch stays on the device while the one before it is handed over.
            let mut waiting = VecDeque::new();
            for Batch { bytes, tried, .. } in batches {
                self.submit(bytes)?;
                waiting.push_back(tried);
                if waiting.len() > 1 {
                    self.hand_over(waiting.pop_front().expect("two are waiting"), &mut each)?;
                }
            }
            waiting.into_iter().try_for_each(|tried| self.hand_over(tried, &mut each))
        });
        // A stream that ended early must not leave its outputs to the next one.
        while let Ok(Some(_)) = self.program.receive() {}
        streamed
    }

    fn hand_over(
        &mut self,
        tried: Vec<(usize, Option<Error>)>,
        each: &mut impl FnMut(usize, Result<Vec<ArrayView3<f32>>>) -> Result<()>,
    ) -> Result<()> {
        let (outputs, mut rows) = (self.receive()?, 0..);
        let mut next_row = || {
            let row = rows.next().expect("the range is endless");
            Ok(outputs.iter().map(|output| output.index_axis(Axis(0), row)).collect())
        };
        tried
            .into_iter()
            .try_for_each(|(index, error)| each(index, error.map_or_else(&mut next_row, Err)))
    }

    /// Pads a short batch with black frames.
    fn submit(&mut self, mut bytes: Vec<u8>) -> Result<()> {
        bytes.resize(self.format.shape(self.batch).size(), 0);
        self.program.submit(&[Feed::Bytes(&bytes)])
    }

    fn receive(&mut self) -> Result<Vec<Array4<f32>>> {
        Ok(self.program.receive()?.expect("a run was submitted"))
    }
}
