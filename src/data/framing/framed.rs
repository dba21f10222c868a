//! A set of frames seen through a framing.

use std::borrow::Cow;
use std::path::PathBuf;

use image::DynamicImage;

use super::Framing;
use crate::data::{Format, Frames, Place};
use crate::{Error, Result};

/// Frames with a framing applied, unless they come with one.
pub(crate) struct Framed<'a> {
    pub frames: &'a dyn Frames,
    pub framing: &'a Framing,
}

impl<'a> Framed<'a> {
    /// Fails if the frames come with another framing.
    pub fn new(frames: &'a dyn Frames, framing: &'a Framing) -> Result<Self> {
        if frames.framing().is_none_or(|own| own.acts_like(framing)) {
            return Ok(Self { frames, framing });
        }
        Err(Error::invalid(
            format!(
                "the frames in {} were indexed with another crop, mask or bit depth",
                frames.origin()
            ),
            "give `Footage::indexed_with` the framing of the model or of its training frames",
        ))
    }

    /// What is still to be applied to the frames.
    pub fn pending(&self) -> &'a Framing {
        if self.frames.framing().is_some() { Framing::NONE } else { self.framing }
    }
}

impl Frames for Framed<'_> {
    fn count(&self) -> usize {
        self.frames.count()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        self.pending().apply(self.frames.frame(index)?, &self.place(index))
    }

    fn prepared(&self, index: usize, formats: &[Format]) -> Result<Vec<u8>> {
        match self.frames.framing() {
            Some(_) => self.frames.prepared(index, formats),
            None => Format::prepare_each(formats, &*self.frame(index)?),
        }
    }

    fn framing(&self) -> Option<&Framing> {
        Some(self.framing)
    }

    fn place(&self, index: usize) -> Place {
        self.frames.place(index)
    }

    fn short_path(&self, index: usize) -> PathBuf {
        self.frames.short_path(index)
    }

    fn drive(&self, index: usize) -> String {
        self.frames.drive(index)
    }

    fn stamp(&self, index: usize) -> u32 {
        self.frames.stamp(index)
    }

    fn class(&self, index: usize) -> Option<String> {
        self.frames.class(index)
    }

    fn origin(&self) -> String {
        self.frames.origin()
    }
}
