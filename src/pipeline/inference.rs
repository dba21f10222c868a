//! Runs frames through a trained network, in batches.

use std::collections::VecDeque;

use image::DynamicImage;
use ndarray::Array4;

use super::Extractor;
use crate::data::{Batch, Format, Frames, Prepared, with_batches};
use crate::graph::{Feed, Shape, Tensor, Trace};
use crate::{Device, Error, Program, Result};

/// The pixels in a batch, past which more frames gain no speed.
const BATCH_PIXELS: usize = 1 << 18;
const LARGEST_BATCH: usize = 64;

/// A batch that runs this many frames quickly, in bounded memory and with little padding.
pub fn batch_for(format: Format, frames: usize) -> usize {
    let largest = (BATCH_PIXELS / format.shape(1).pixels().max(1)).clamp(1, LARGEST_BATCH);
    frames.max(1).div_ceil(frames.max(1).div_ceil(largest))
}

/// A program that takes a batch of frames, and whose outputs have a row for each.
pub(crate) struct Inference {
    program: Program,
    format: Format,
    batch: usize,
    row_sizes: Vec<usize>,
}

impl Inference {
    pub(super) fn new(
        device: &Device,
        extractor: &dyn Extractor,
        trace: &Trace,
        outputs: &[Tensor],
        batch: usize,
    ) -> Result<Self> {
        for output in outputs {
            output.require_shape(Shape { batch, ..output.shape() }, "a batch of features");
        }
        let program = device.compile(&trace.finish(outputs)?, extractor.variables())?;
        let row_sizes = outputs.iter().map(|output| output.shape().frame_size()).collect();
        Ok(Self { program, format: extractor.format(), batch, row_sizes })
    }

    /// The values that each output has for one frame.
    pub fn row_sizes(&self) -> &[usize] {
        &self.row_sizes
    }

    /// The outputs for a batch whose first frame is this one.
    pub fn one(&mut self, frame: &DynamicImage) -> Result<Vec<Array4<f32>>> {
        self.submit(self.format.prepare(frame)?)?;
        self.receive()
    }

    /// Calls `each` with every frame's index and its row of each output, in order.
    pub fn stream(
        &mut self,
        frames: &dyn Frames,
        mut each: impl FnMut(usize, Result<Vec<&[f32]>>) -> Result<()>,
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
        each: &mut impl FnMut(usize, Result<Vec<&[f32]>>) -> Result<()>,
    ) -> Result<()> {
        let outputs = self.receive()?;
        let values = outputs.iter().map(|output| output.as_slice().expect("it is contiguous"));
        let mut rows: Vec<_> =
            values.zip(&self.row_sizes).map(|(it, &size)| it.chunks(size)).collect();
        let mut next_rows = || Ok(rows.iter_mut().flat_map(Iterator::next).collect());
        tried
            .into_iter()
            .try_for_each(|(index, error)| each(index, error.map_or_else(&mut next_rows, Err)))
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
