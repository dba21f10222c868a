//! The one preprocessing step, shared by training and scoring.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, GrayImage, RgbImage};
use serde::{Deserialize, Serialize};

use crate::graph::Shape;
use crate::{Error, Result};

/// A width and a height in pixels, written `128x72`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
}

impl Size {
    /// The longest side that a network takes.
    pub const MAX_SIDE: u32 = 4096;

    /// A size of `width` by `height`.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The size of a picture.
    pub fn of(picture: &DynamicImage) -> Self {
        Self::new(picture.width(), picture.height())
    }

    pub(crate) fn check(self) -> Result<()> {
        if [self.width, self.height].iter().all(|side| (1..=Self::MAX_SIDE).contains(side)) {
            return Ok(());
        }
        let range = format!("each side from 1 to {} pixels", Self::MAX_SIDE);
        Err(Error::Setting { what: "the size", value: self.to_string(), range })
    }
}

impl FromStr for Size {
    type Err = Error;

    /// Reads `WIDTHxHEIGHT`, or one number for a square.
    fn from_str(text: &str) -> Result<Self> {
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        let (Ok(width), Ok(height)) = (width.trim().parse(), height.trim().parse()) else {
            return Err(Error::invalid(format!("{text:?} is not a size"), "write it like 128x72"));
        };
        let size = Self { width, height };
        size.check().map(|()| size)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

/// What a network's frames look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    /// The size that every frame is stretched to, whatever its own shape.
    pub size: Size,
    /// Whether frames are reduced to one channel, rather than red, green and blue.
    pub grey: bool,
}

impl Format {
    /// The format in which training compares frames, to find near copies.
    pub(crate) const THUMBNAIL: Self = Self { size: Size::new(32, 18), grey: false };

    /// The shape of a batch of prepared frames.
    pub fn shape(self, batch: usize) -> Shape {
        let Size { width, height } = self.size;
        [batch, height as usize, width as usize, if self.grey { 1 } else { 3 }].into()
    }

    /// A frame as the network's bytes: without alpha, and resized by an antialiased bilinear filter.
    pub fn prepare(self, frame: &DynamicImage) -> Result<Vec<u8>> {
        let (pixels, kind) = match (frame, self.grey) {
            (DynamicImage::ImageLuma8(grey), true) => (Cow::from(grey.as_raw()), PixelType::U8),
            (DynamicImage::ImageRgb8(rgb), false) => (Cow::from(rgb.as_raw()), PixelType::U8x3),
            (_, true) => (Cow::from(frame.to_luma8().into_raw()), PixelType::U8),
            (_, false) => (Cow::from(frame.to_rgb8().into_raw()), PixelType::U8x3),
        };
        let size = Size::of(frame);
        let failed = |cause: String| Error::Unreadable { name: format!("a {size} frame"), cause };
        if pixels.is_empty() {
            return Err(failed("it has no pixels".into()));
        }
        let source = ImageRef::new(size.width, size.height, &pixels, kind)
            .map_err(|error| failed(error.to_string()))?;
        let mut resized = Image::new(self.size.width, self.size.height, kind);
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        Resizer::new()
            .resize(&source, &mut resized, &options)
            .map_err(|error| failed(error.to_string()))?;
        Ok(resized.into_vec())
    }

    /// A frame [prepared](Self::prepare) in each of several formats, one after another.
    pub fn prepare_each(formats: &[Self], frame: &DynamicImage) -> Result<Vec<u8>> {
        match formats {
            [format] => format.prepare(frame),
            _ => {
                Ok(formats.iter().map(|it| it.prepare(frame)).collect::<Result<Vec<_>>>()?.concat())
            }
        }
    }

    /// The length of what [`prepare_each`](Self::prepare_each) gives.
    pub(crate) fn bytes_in(formats: &[Self]) -> usize {
        formats.iter().map(|format| format.shape(1).size()).sum()
    }

    /// Each format's part of what [`prepare_each`](Self::prepare_each) gives.
    pub(crate) fn split<'a>(formats: &[Self], mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
        formats.iter().filter_map(|format| bytes.split_off(..format.shape(1).size())).collect()
    }

    /// The picture that one prepared frame shows.
    ///
    /// # Panics
    ///
    /// If there are fewer bytes than one frame has.
    pub fn picture(self, bytes: Vec<u8>) -> DynamicImage {
        let Size { width, height } = self.size;
        let picture = match self.grey {
            true => GrayImage::from_raw(width, height, bytes).map(DynamicImage::from),
            false => RgbImage::from_raw(width, height, bytes).map(DynamicImage::from),
        };
        picture.expect("the bytes are one frame")
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.size, if self.grey { "grey" } else { "colour" })
    }
}

/// The CRC-32 of some pixels, for finding duplicate frames.
pub(crate) fn fingerprint(pixels: &[u8]) -> u32 {
    crc32fast::hash(pixels)
}

/// A picture in its own shape and in colour, with at most about this many pixels.
pub(crate) fn shrunk(picture: &DynamicImage, pixels: u64) -> Result<RgbImage> {
    let [width, height] = [picture.width(), picture.height()].map(f64::from);
    let factor = (pixels as f64 / (width * height)).sqrt().min(1.0);
    let [width, height] = [width, height].map(|side| ((factor * side).round() as u32).max(1));
    let format = Format { size: Size::new(width, height), grey: false };
    Ok(format.picture(format.prepare(picture)?).into_rgb8())
}
