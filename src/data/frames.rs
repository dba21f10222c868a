//! Frames that can be read in any order, as training needs.

use std::borrow::Cow;
use std::path::PathBuf;

use image::DynamicImage;

use super::files::short_path;
use super::{Format, Framing, Place, fingerprint};
use crate::Result;

/// A numbered set of frames, read on demand and from several threads.
///
/// Keep the frames of a drive in their order: calibration holds out runs of neighbours.
pub trait Frames: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// One of them, at any size and in any colour type.
    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>>;

    /// One of them as a network's bytes. A set that holds those already can skip the work.
    fn prepared(&self, index: usize, format: Format) -> Result<Vec<u8>> {
        format.prepare(&*self.frame(index)?)
    }

    /// The framing that has been applied to them, if any has.
    fn framing(&self) -> Option<&Framing> {
        None
    }

    /// Where one of them came from.
    fn place(&self, index: usize) -> Place {
        Place { frame: Some(index as u64), ..Place::default() }
    }

    /// The end of a frame's path, without any home folder or mount. A model keeps this.
    fn short_path(&self, index: usize) -> PathBuf {
        short_path(&self.place(index).path)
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

    fn prepared(&self, index: usize, format: Format) -> Result<Vec<u8>> {
        self.whole.prepared(self.indices[index], format)
    }

    fn framing(&self) -> Option<&Framing> {
        self.whole.framing()
    }

    fn place(&self, index: usize) -> Place {
        self.whole.place(self.indices[index])
    }

    fn short_path(&self, index: usize) -> PathBuf {
        self.whole.short_path(self.indices[index])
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
