//! Frames that can be read in any order, as training needs.

use std::borrow::Cow;
use std::path::PathBuf;

use image::DynamicImage;

use super::files::{bdd_ride, short_path};
use super::{Format, Framing, Place, fingerprint};
use crate::Result;

/// A numbered set of frames, read on demand and from several threads.
///
/// Keep the frames of a drive in their order: calibration holds out runs of neighbours.
pub trait Frames: Sync {
    /// The number of frames.
    fn count(&self) -> usize;

    /// One frame, at any size and in any colour type.
    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>>;

    /// One frame as the bytes of each format in turn. A set that holds those already can skip the work.
    fn prepared(&self, index: usize, formats: &[Format]) -> Result<Vec<u8>> {
        Format::prepare_each(formats, &*self.frame(index)?)
    }

    /// The framing that has been applied to the frames, if any has.
    fn framing(&self) -> Option<&Framing> {
        None
    }

    /// Where a frame came from.
    fn place(&self, index: usize) -> Place {
        Place { frame: Some(index as u64), ..Place::default() }
    }

    /// The end of a frame's path, without any home folder or mount. A model keeps this.
    fn short_path(&self, index: usize) -> PathBuf {
        short_path(&self.place(index).path)
    }

    /// The name of the drive that a frame is from. Calibration keeps drives apart where it can.
    ///
    /// By default that is the frame's video or bag, its ride in BDD100K, or else its folder.
    fn drive(&self, index: usize) -> String {
        let path = self.short_path(index);
        let folder = path.parent().filter(|_| self.place(index).frame.is_none());
        bdd_ride(&path).unwrap_or_else(|| folder.unwrap_or(&path).to_string_lossy().into_owned())
    }

    /// A number that changes when a frame does, which tells a checkpoint that its frames are the
    /// same. A set that can do so without decoding the frame should.
    fn stamp(&self, index: usize) -> u32 {
        self.frame(index).map_or(0, |frame| fingerprint(frame.as_bytes()))
    }

    /// The class or kind that a frame belongs to, where the set knows.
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

    fn prepared(&self, index: usize, formats: &[Format]) -> Result<Vec<u8>> {
        self.whole.prepared(self.indices[index], formats)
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

    fn drive(&self, index: usize) -> String {
        self.whole.drive(self.indices[index])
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
