//! Prepares frames on other threads, a few batches ahead of the device.

use std::sync::{LazyLock, OnceLock, mpsc};
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Format, Frames};
use crate::{Error, Result};

/// The batches that may wait for the device.
pub(crate) const AHEAD: usize = 2;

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
        let bytes = self.frames.prepared(index, &[self.format])?;
        if let Some(slot) = slot {
            slot.get_or_init(|| bytes.clone());
        }
        Ok(bytes)
    }

    /// Takes indices from `order` until `size` frames have been read, or it ends.
    ///
    /// Returns how many frames it added to the batch.
    pub fn fill(
        &self,
        batch: &mut Batch,
        order: &mut (impl Iterator<Item = usize> + Send),
        size: usize,
    ) -> usize {
        batch.fill(order, size, &|index| (index, self.read(index)))
    }
}

/// Frames side by side, as a graph takes them.
pub(crate) struct Batch<T = usize> {
    pub bytes: Vec<u8>,
    /// How many frames the bytes hold.
    pub frames: usize,
    /// What stands for each frame that was tried, in order, with the reason if it could not be read.
    pub tried: Vec<(T, Option<Error>)>,
}

impl<T: Send> Batch<T> {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), frames: 0, tried: Vec::new() }
    }

    /// Reads `items` until it has `size` frames, or they end. Returns how many frames it added.
    ///
    /// A thread takes an item only when it is free, so few full-size frames exist at once.
    pub fn fill<I: Send>(
        &mut self,
        items: &mut (impl Iterator<Item = I> + Send),
        size: usize,
        read: &(impl Fn(I) -> (T, Result<Vec<u8>>) + Sync),
    ) -> usize {
        let before = self.frames;
        while self.frames < size {
            let taken = items.take(size - self.frames).enumerate().par_bridge();
            let mut frames: Vec<_> =
                DECODERS.install(|| taken.map(|(at, item)| (at, read(item))).collect());
            if frames.is_empty() {
                break;
            }
            frames.sort_by_key(|&(at, _)| at);
            frames.into_iter().for_each(|(_, frame)| self.push(frame));
        }
        self.frames - before
    }

    /// Takes frames until `size` of them are readable, or they end. `None` if there were none.
    pub fn take(
        frames: &mut dyn Iterator<Item = (T, Result<Vec<u8>>)>,
        size: usize,
    ) -> Option<Self> {
        let mut batch = Self::new();
        while batch.frames < size
            && let Some(frame) = frames.next()
        {
            batch.push(frame);
        }
        Some(batch).filter(|batch| !batch.tried.is_empty())
    }

    fn push(&mut self, (tag, frame): (T, Result<Vec<u8>>)) {
        self.frames += usize::from(frame.is_ok());
        self.tried.push((tag, frame.map(|bytes| self.bytes.extend(bytes)).err()));
    }

    /// What stands for its frames. The errors of the others go to `unreadable`.
    pub fn readable(&mut self, mut unreadable: impl FnMut(Error) -> Result<()>) -> Result<Vec<T>> {
        let mut tags = Vec::new();
        for (tag, error) in self.tried.drain(..) {
            match error {
                None => tags.push(tag),
                Some(error) => unreadable(error)?,
            }
        }
        Ok(tags)
    }
}

/// Runs `batches` on another thread while `consume` works through them.
pub(crate) fn with_batches<T: Send, R>(
    batches: impl Iterator<Item = Batch<T>> + Send,
    consume: impl FnOnce(mpsc::Receiver<Batch<T>>) -> R,
) -> R {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(AHEAD);
        // A send fails once `consume` has returned, which ends the thread.
        scope.spawn(move || batches.into_iter().try_for_each(|batch| sender.send(batch)).is_ok());
        consume(receiver)
    })
}
