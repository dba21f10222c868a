//! Finding, decoding and batching frames.

mod batches;
mod cifar;
mod decode;
mod files;
mod footage;
mod format;
mod idx;
mod indexed;
mod list;
mod mask;
mod npy;
mod output;
mod place;
mod read_ahead;
mod video;

use std::borrow::Cow;

pub(crate) use batches::{AHEAD, Batch, Prepared, with_batches};
pub use cifar::read_cifar10;
pub use decode::{MAX_PIXELS, read_image};
pub use files::ImageFiles;
pub(crate) use files::{files_in, stem};
pub use footage::{Footage, Shot};
pub use format::{Format, Size};
pub(crate) use format::{fingerprint, shrunk};
pub use idx::{read_idx_images, read_idx_labels};
use image::DynamicImage;
pub use indexed::Indexed;
pub use mask::{Mask, Masks};
pub use npy::NpyRows;
pub use output::Output;
pub(crate) use output::png_bytes;
pub use place::Place;
pub(crate) use read_ahead::read_ahead;
pub(crate) use video::{Stopper, Video};

use crate::Result;

/// A numbered set of frames, read on demand and from several threads.
///
/// Keep the frames of a drive in their order: calibration holds out runs of neighbours.
pub trait Frames: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// One of them, at any size and in any colour type.
    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>>;

    /// Where one of them came from.
    fn place(&self, index: usize) -> Place {
        Place { frame: Some(index as u64), ..Place::default() }
    }

    /// A number that changes when a frame does, which tells a checkpoint that its frames are the
    /// same. A set that can do so without decoding the frame should.
    fn stamp(&self, index: usize) -> u32 {
        self.frame(index).map_or(0, |frame| fingerprint(frame.as_bytes()))
    }

    /// The class or kind that one of them belongs to, where the set knows.
    fn class(&self, _index: usize) -> Option<String> {
        None
    }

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
pub struct Subset<'a> {
    whole: &'a dyn Frames,
    indices: Vec<usize>,
}

impl<'a> Subset<'a> {
    /// The frames at these indices, in this order.
    pub fn new(whole: &'a dyn Frames, indices: Vec<usize>) -> Self {
        Self { whole, indices }
    }
}

impl Frames for Subset<'_> {
    fn count(&self) -> usize {
        self.indices.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        self.whole.frame(self.indices[index])
    }

    fn place(&self, index: usize) -> Place {
        self.whole.place(self.indices[index])
    }

    fn stamp(&self, index: usize) -> u32 {
        self.whole.stamp(self.indices[index])
    }

    fn class(&self, index: usize) -> Option<String> {
        self.whole.class(self.indices[index])
    }

    fn origin(&self) -> String {
        self.whole.origin()
    }
}
