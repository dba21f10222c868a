//! Frames in an array.

use std::borrow::Cow;

use image::DynamicImage;
use ndarray::{ArrayView4, Axis};

use super::{Frames, Layout, Pixels, Size};
use crate::{Error, Result};

/// [`Frames`] in an array of bytes, with the axes frame, row, column and channel, and any strides.
#[derive(Clone, Copy, Debug)]
pub struct FrameArray<'a> {
    frames: ArrayView4<'a, u8>,
    layout: Layout,
}

impl<'a> FrameArray<'a> {
    /// Fails unless the last axis has the channels of grey, RGB or RGBA.
    pub fn new(frames: ArrayView4<'a, u8>) -> Result<Self> {
        let layout = match frames.dim() {
            (_, _, _, 1) => Layout::Grey,
            (_, _, _, 3) => Layout::Rgb,
            (_, _, _, 4) => Layout::Rgba,
            (_, first, ..) => {
                let problem = format!(
                    "an array of shape {:?} is not frames with 1, 3 or 4 channels",
                    frames.shape()
                );
                let channels_first =
                    "move the channels to the end, with `permuted_axes([0, 2, 3, 1])`";
                let usual = "give the axes frame, row, column and channel";
                return Err(Error::invalid(
                    problem,
                    if first <= 4 { channels_first } else { usual },
                ));
            }
        };
        Ok(Self { frames, layout })
    }
}

impl Frames for FrameArray<'_> {
    fn count(&self) -> usize {
        self.frames.dim().0
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        let frame = self.frames.index_axis(Axis(0), index);
        let (frame, (height, width, _)) = (frame.as_standard_layout(), frame.dim());
        let (bytes, size) = (
            frame.as_slice().expect("the layout is standard"),
            Size::new(width as u32, height as u32),
        );
        Pixels::packed(bytes, size, self.layout).to_picture().map(Cow::Owned)
    }
}
