//! Runs frames through a trained network, in batches.

use std::collections::VecDeque;

use ndarray::Array4;

use super::Extractor;
use crate::data::{AHEAD, Batch, Format, Framed, Frames, Framing, read_ahead};
use crate::graph::{Feed, Shape, Tensor, Trace};
use crate::{Device, Program, Result};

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
    pub format: Format,
    pub framing: Framing,
    batch: usize,
    /// Those of the outputs.
    pub shapes: Vec<Shape>,
}

/// One frame's part of a run.
pub(crate) struct Rows<'a> {
    pub pixels: &'a [u8],
    pub outputs: Vec<&'a [f32]>,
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
        let shapes = outputs.iter().map(|output| output.shape()).collect();
        Ok(Self {
            program,
            format: extractor.format(),
            framing: extractor.framing().clone(),
            batch,
            shapes,
        })
    }

    /// The outputs for a batch whose first frame has these prepared bytes.
    pub fn one(&mut self, mut bytes: Vec<u8>) -> Result<Vec<Array4<f32>>> {
        self.submit(&mut bytes)?;
        self.receive()
    }

    /// Calls `each` with every readable frame's index and rows, in order. `tried` is told how reading
    /// each frame went, and decides whether an unreadable one ends the stream.
    pub fn stream_readable(
        &mut self,
        frames: &dyn Frames,
        tried: &mut dyn FnMut(Result<()>) -> Result<()>,
        mut each: impl FnMut(usize, Rows) -> Result<()>,
    ) -> Result<()> {
        let (format, framing) = (self.format, self.framing.clone());
        let frames = Framed::new(frames, &framing)?;
        let read = |index| (index, frames.prepared(index, format));
        self.stream(0..frames.count(), read, |index, rows| match rows {
            Ok(rows) => each(index, rows).and_then(|()| tried(Ok(()))),
            Err(error) => tried(Err(error)),
        })
    }

    /// Has other threads `read` each item into a tag and prepared bytes, and calls `each` with the
    /// tags and their rows, in order.
    pub fn stream<I: Send, T: Send>(
        &mut self,
        items: impl Iterator<Item = I> + Send,
        read: impl Fn(I) -> (T, Result<Vec<u8>>) + Sync,
        mut each: impl FnMut(T, Result<Rows>) -> Result<()>,
    ) -> Result<()> {
        let lead = [rayon::current_num_threads(), AHEAD * self.batch];
        let streamed = read_ahead(items, read, lead, |frames| {
            // One batch stays on the device while the one before it is handed over.
            let mut waiting = VecDeque::new();
            while let Some(mut batch) = Batch::take(frames, self.batch) {
                self.submit(&mut batch.bytes)?;
                waiting.push_back(batch);
                if waiting.len() > 1 {
                    self.hand_over(waiting.pop_front().expect("two are waiting"), &mut each)?;
                }
            }
            waiting.into_iter().try_for_each(|batch| self.hand_over(batch, &mut each))
        });
        // A stream that ended early must not leave its outputs to the next one.
        while let Ok(Some(_)) = self.program.receive() {}
        streamed
    }

    fn hand_over<T>(
        &mut self,
        batch: Batch<T>,
        each: &mut impl FnMut(T, Result<Rows>) -> Result<()>,
    ) -> Result<()> {
        let outputs = self.receive()?;
        let values = outputs.iter().map(|output| output.as_slice().expect("it is contiguous"));
        let mut rows: Vec<_> =
            values.zip(&self.shapes).map(|(it, shape)| it.chunks(shape.frame_size())).collect();
        let mut frames = batch.bytes.chunks(self.format.shape(1).size());
        let mut next_rows = || {
            let pixels = frames.next().expect("each frame that was read has bytes");
            Ok(Rows { pixels, outputs: rows.iter_mut().flat_map(Iterator::next).collect() })
        };
        batch
            .tried
            .into_iter()
            .try_for_each(|(tag, error)| each(tag, error.map_or_else(&mut next_rows, Err)))
    }

    /// Pads a short batch with black frames.
    fn submit(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(self.format.shape(self.batch).size(), 0);
        self.program.submit(&[Feed::Bytes(bytes)])
    }

    fn receive(&mut self) -> Result<Vec<Array4<f32>>> {
        Ok(self.program.receive()?.expect("a run was submitted"))
    }
}
