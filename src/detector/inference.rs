//! Runs frames through trained networks, in batches.

use std::collections::VecDeque;

use ndarray::{Array2, Array4, aview1};

use super::network::Network;
use crate::data::{AHEAD, Batch, Format, Framed, Frames, read_ahead};
use crate::graph::{Feed, Shape, Tensor, Trace};
use crate::pipeline::Outputs;
use crate::{Cancel, Device, Error, Program, Result};

/// The pixels in a batch, past which more frames gain no speed.
const BATCH_PIXELS: usize = 1 << 18;
const LARGEST_BATCH: usize = 64;

/// A batch that runs this many frames quickly, in bounded memory and with little padding.
pub(crate) fn batch_for(networks: &[Network], frames: usize) -> usize {
    let pixels = networks.iter().map(|network| network.settings.format.shape(1).pixels()).max();
    let largest = (BATCH_PIXELS / pixels.unwrap_or(1).max(1)).clamp(1, LARGEST_BATCH);
    frames.max(1).div_ceil(frames.max(1).div_ceil(largest))
}

/// A program for each network, which takes a batch of frames and has a row of each output for each.
pub(crate) struct Inference {
    /// A network of which nothing is wanted has none.
    programs: Vec<Option<Program>>,
    /// Each network's format, and then any others that frames are wanted in.
    pub formats: Vec<Format>,
    /// For each network, the shapes of its outputs.
    pub shapes: Vec<Vec<Shape>>,
    batch: usize,
    pub cancel: Cancel,
}

/// One frame's part of a run.
pub(crate) struct Rows<'a> {
    /// The frame in each of the formats.
    pub pixels: Vec<&'a [u8]>,
    /// For each network, the frame's row of each output.
    pub outputs: Vec<Vec<&'a [f32]>>,
}

impl Inference {
    /// Compiles the tensors that `wanted` picks, given a network's index, frames and outputs.
    ///
    /// The batch changes no result, so one that the device cannot hold is halved until it can.
    pub fn new(
        device: &Device,
        networks: &[Network],
        mut batch: usize,
        mut wanted: impl for<'t> FnMut(usize, Tensor<'t>, &Outputs<'t>) -> Result<Vec<Tensor<'t>>>,
    ) -> Result<Self> {
        let mut compile = |index: usize, batch: usize| {
            let (network, trace) = (&networks[index], Trace::new(&networks[index].variables));
            let (frames, outputs) = network.forward(&trace, batch);
            let tensors = wanted(index, frames, &outputs)?;
            tensors.iter().for_each(|it| {
                it.require_shape(Shape { batch, ..it.shape() }, "a batch of outputs")
            });
            let graph = trace.finish(&tensors)?;
            let program = (!tensors.is_empty()).then(|| device.compile(&graph, &network.variables));
            Ok((program.transpose()?, tensors.iter().map(|it| it.shape()).collect()))
        };
        loop {
            match (0..networks.len()).map(|index| compile(index, batch)).collect() {
                Err(Error::TooLarge(_)) if batch > 1 => batch /= 2,
                compiled => {
                    let (programs, shapes) = compiled?;
                    let formats = networks.iter().map(|network| network.settings.format).collect();
                    return Ok(Self {
                        programs,
                        formats,
                        shapes,
                        batch,
                        cancel: Cancel::default(),
                    });
                }
            }
        }
    }

    /// Runs one frame, given its bytes in each of the formats.
    pub fn one<T>(
        &mut self,
        bytes: Vec<u8>,
        use_rows: impl FnOnce(Rows) -> Result<T>,
    ) -> Result<T> {
        self.discard_pending();
        self.submit(&bytes)?;
        let outputs = self.receive()?;
        use_rows(self.rows(&bytes, &outputs, 0))
    }

    /// Calls `each` with every frame's index, in order, and with its rows or why it cannot be read.
    pub fn stream_frames(
        &mut self,
        frames: &dyn Frames,
        each: impl FnMut(usize, Result<Rows>) -> Result<()>,
    ) -> Result<()> {
        let formats = self.formats.clone();
        self.stream(0..frames.count(), |index| (index, frames.prepared(index, &formats)), each)
    }

    /// Has other threads `read` each item into a tag and prepared bytes, and calls `each` with the
    /// tags and their rows, in order.
    pub fn stream<I: Send, T: Send>(
        &mut self,
        items: impl Iterator<Item = I> + Send,
        read: impl Fn(I) -> (T, Result<Vec<u8>>) + Sync,
        mut each: impl FnMut(T, Result<Rows>) -> Result<()>,
    ) -> Result<()> {
        self.discard_pending();
        read_ahead(items, read, [rayon::current_num_threads(), AHEAD * self.batch], |frames| {
            // One batch stays on the device while the one before it is handed over.
            let mut waiting = VecDeque::new();
            while let Some(batch) = Batch::take(frames, self.batch) {
                self.submit(&batch.bytes)?;
                waiting.push_back(batch);
                if waiting.len() > 1 {
                    self.hand_over(waiting.pop_front().expect("two are waiting"), &mut each)?;
                }
            }
            waiting.into_iter().try_for_each(|batch| self.hand_over(batch, &mut each))
        })
    }

    fn hand_over<T>(
        &mut self,
        batch: Batch<T>,
        each: &mut impl FnMut(T, Result<Rows>) -> Result<()>,
    ) -> Result<()> {
        let (outputs, mut readable) = (self.receive()?, 0..);
        let mut next_rows = || Ok(self.rows(&batch.bytes, &outputs, readable.next().unwrap_or(0)));
        batch
            .tried
            .into_iter()
            .try_for_each(|(tag, error)| each(tag, error.map_or_else(&mut next_rows, Err)))
    }

    fn rows<'a>(&self, bytes: &'a [u8], outputs: &'a [Vec<Array4<f32>>], frame: usize) -> Rows<'a> {
        let row = |output: &'a Array4<f32>| {
            let length = output.len() / self.batch;
            &output.as_slice().expect("an output is contiguous")[frame * length..][..length]
        };
        let pixels =
            Format::split(&self.formats, &bytes[frame * Format::bytes_in(&self.formats)..]);
        Rows {
            pixels,
            outputs: outputs.iter().map(|outputs| outputs.iter().map(row).collect()).collect(),
        }
    }

    /// Gives each network its own bytes of each frame. Black frames pad a short batch.
    fn submit(&mut self, bytes: &[u8]) -> Result<()> {
        self.cancel.check()?;
        let frames: Vec<_> = bytes
            .chunks(Format::bytes_in(&self.formats))
            .map(|it| Format::split(&self.formats, it))
            .collect();
        for (index, program) in self.programs.iter_mut().enumerate() {
            let mut own = Vec::from_iter(frames.iter().map(|formats| formats[index])).concat();
            own.resize(self.formats[index].shape(self.batch).size(), 0);
            program.iter_mut().try_for_each(|program| program.submit(&[Feed::Bytes(&own)]))?;
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Vec<Vec<Array4<f32>>>> {
        let receive = |program: &mut Program| Ok(program.receive()?.expect("a run was submitted"));
        self.programs
            .iter_mut()
            .map(|program| program.as_mut().map_or(Ok(Vec::new()), receive))
            .collect()
    }

    /// A stream that ended early must not leave its outputs to the next one.
    fn discard_pending(&mut self) {
        for program in self.programs.iter_mut().flatten() {
            while let Ok(Some(_)) = program.receive() {}
        }
    }
}

impl Network {
    /// A row for each frame: its features, after PCA if there is one.
    pub fn points(&self, device: &Device, frames: &dyn Frames) -> Result<Array2<f32>> {
        let (networks, frames) = (std::slice::from_ref(self), Framed::new(frames, &self.framing)?);
        let mut pass = Inference::new(
            device,
            networks,
            batch_for(networks, frames.count()),
            |_, _, outputs| {
                Ok(vec![
                    self.projection().map_or(outputs.features, |pca| pca.trace(outputs.features)),
                ])
            },
        )?;
        let mut points = Array2::zeros((frames.count(), pass.shapes[0][0].frame_size()));
        pass.stream_frames(&frames, |index, rows| {
            rows.map(|rows| points.row_mut(index).assign(&aview1(rows.outputs[0][0])))
        })?;
        Ok(points)
    }
}
