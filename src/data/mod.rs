//! Finding, decoding and batching frames.

mod batches;
mod decode;
mod files;
mod format;
mod idx;
mod output;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use batches::{Batch, Prepared, with_batches};
pub use decode::{MAX_PIXELS, read_image};
pub use files::ImageFiles;
pub use format::{Format, Size};
pub use idx::{read_idx_images, read_idx_labels};
use image::DynamicImage;
pub use output::Output;

use crate::Result;

/// A numbered set of frames, read on demand and from several threads.
///
/// Keep the frames of a drive in their order: calibration holds out runs of neighbours.
pub trait Frames: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// One of them, at any size and in any colour type.
    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>>;

    /// What to call the whole set in a message.
    fn origin(&self) -> String {
        "memory".into()
    }
}

impl<T: AsRef<[DynamicImage]> + Sync> Frames for T {
    fn count(&self) -> usize {
        self.as_ref().len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        Ok(Cow::Borrowed(&self.as_ref()[index]))
    }
}

/// Some of the frames of another set.
pub(crate) struct Subset<'a> {
    whole: &'a dyn Frames,
    indices: Vec<usize>,
}

impl<'a> Subset<'a> {
    /// The frames inside `runs`, and those outside.
    pub fn split(whole: &'a dyn Frames, runs: &[Range<usize>]) -> [Self; 2] {
        let inside = |index: &usize| runs.iter().any(|run| run.contains(index));
        let parts: (Vec<_>, Vec<_>) = (0..whole.count()).partition(inside);
        [parts.0, parts.1].map(|indices| Self { whole, indices })
    }
}

impl Frames for Subset<'_> {
    fn count(&self) -> usize {
        self.indices.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        self.whole.frame(self.indices[index])
    }

    fn origin(&self) -> String {
        self.whole.origin()
    }
}
