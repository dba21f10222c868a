//! Prepares frames on other threads, a few batches ahead of the device.

use std::sync::{LazyLock, OnceLock, mpsc};
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Format, Frames};
use crate::{Error, Result};

/// The batches that may wait for the device.
const AHEAD: usize = 2;

/// A pool of its own, so that the CPU executor's short tasks never queue behind a slow file.
static DECODERS: LazyLock<ThreadPool> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().thread_name(|index| format!("decoder {index}"));
    pool.build().expect("the system can start threads")
});

/// Frames in a network's format. Those that fit a memory budget are decoded only once.
pub(crate) struct Prepared<'a> {
    frames: &'a dyn Frames,
    format: Format,
    kept: Vec<OnceLock<Vec<u8>>>,
}

impl<'a> Prepared<'a> {
    pub fn new(frames: &'a dyn Frames, format: Format, budget_bytes: usize) -> Self {
        let kept = (budget_bytes / format.shape(1).size()).min(frames.count());
        Self { frames, format, kept: vec![OnceLock::new(); kept] }
    }

    pub fn count(&self) -> usize {
        self.frames.count()
    }

    fn read(&self, index: usize) -> Result<Vec<u8>> {
        let slot = self.kept.get(index);
        if let Some(bytes) = slot.and_then(OnceLock::get) {
            return Ok(bytes.clone());
        }
        let bytes = self.format.prepare(&*self.frames.frame(index)?)?;
        if let Some(slot) = slot {
            slot.get_or_init(|| bytes.clone());
        }
        Ok(bytes)
    }

    /// Takes indices from `order` until `size` frames have been read, or it ends.
    pub fn batch(&self, order: &mut impl Iterator<Item = usize>, size: usize) -> Batch {
        let mut batch = Batch::default();
        self.fill(&mut batch, order, size);
        batch
    }

    /// The same, continuing a batch. Returns how many frames it added.
    pub fn fill(
        &self,
        batch: &mut Batch,
        order: &mut impl Iterator<Item = usize>,
        size: usize,
    ) -> usize {
        let before = batch.frames;
        while batch.frames < size {
            let indices: Vec<_> = order.take(size - batch.frames).collect();
            if indices.is_empty() {
                break;
            }
            let read = || indices.par_iter().map(|&index| self.read(index)).collect::<Vec<_>>();
            for (&index, frame) in indices.iter().zip(DECODERS.install(read)) {
                batch.frames += usize::from(frame.is_ok());
                batch.tried.push((index, frame.map(|bytes| batch.bytes.extend(bytes)).err()));
            }
        }
        batch.frames - before
    }
}

/// Frames side by side, as a graph takes them.
#[derive(Default)]
pub(crate) struct Batch {
    pub bytes: Vec<u8>,
    /// How many frames the bytes hold.
    pub frames: usize,
    /// Each index that was taken, in order, with the reason if its frame could not be read.
    pub tried: Vec<(usize, Option<Error>)>,
}

impl Batch {
    /// The indices of its frames. The errors of the others go to `unreadable`.
    pub fn readable(
        &mut self,
        mut unreadable: impl FnMut(Error) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        for (index, error) in self.tried.drain(..) {
            match error {
                None => indices.push(index),
                Some(error) => unreadable(error)?,
            }
        }
        Ok(indices)
    }
}

/// Runs `batches` on another thread while `consume` works through them.
pub(crate) fn with_batches<R>(
    batches: impl Iterator<Item = Batch> + Send,
    consume: impl FnOnce(mpsc::Receiver<Batch>) -> R,
) -> R {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(AHEAD);
        // A send fails once `consume` has returned, which ends the thread.
        scope.spawn(move || batches.into_iter().try_for_each(|batch| sender.send(batch)).is_ok());
        consume(receiver)
    })
}
