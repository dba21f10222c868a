//! A camera's own buffers.

use image::{DynamicImage, RgbImage};

use crate::data::Size;
use crate::{Error, Result};

/// The order of a pixel's bytes. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Layout {
    Rgb,
    /// As in OpenCV.
    Bgr,
    Rgba,
    Bgra,
    Grey,
}

/// One frame, with a byte for each channel and its top row first.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    /// The rows.
    pub bytes: &'a [u8],
    /// The frame's width and height.
    pub size: Size,
    /// The bytes from the start of one row to the start of the next.
    pub stride: usize,
    /// What each pixel holds.
    pub layout: Layout,
}

impl Layout {
    /// The bytes in a pixel, and where its red, green and blue are.
    fn places(self) -> (usize, [usize; 3]) {
        match self {
            Self::Rgb => (3, [0, 1, 2]),
            Self::Bgr => (3, [2, 1, 0]),
            Self::Rgba => (4, [0, 1, 2]),
            Self::Bgra => (4, [2, 1, 0]),
            Self::Grey => (1, [0; 3]),
        }
    }
}

impl<'a> Pixels<'a> {
    /// Rows with no gaps between them.
    pub fn packed(bytes: &'a [u8], size: Size, layout: Layout) -> Self {
        Self { bytes, size, stride: layout.places().0 * size.width as usize, layout }
    }

    /// A copy as a picture. Fails if the bytes are not one frame of this size.
    pub fn to_picture(self) -> Result<DynamicImage> {
        let (Self { bytes, size, stride, layout }, (pixel, places)) = (self, self.layout.places());
        let (row, rows) = (pixel * size.width as usize, size.height as usize);
        let whole = |last: usize| stride.saturating_mul(rows - 1).saturating_add(last);
        if row == 0
            || rows == 0
            || stride < row
            || !(whole(row)..=whole(stride)).contains(&bytes.len())
        {
            return Err(Error::Unreadable {
                name: format!("a {size} {layout:?} frame"),
                cause: format!("it has {} bytes in rows of {stride}", bytes.len()),
            });
        }
        let mut picture = RgbImage::new(size.width, size.height);
        for (to, from) in picture.chunks_mut(3 * size.width as usize).zip(bytes.chunks(stride)) {
            for (to, from) in to.as_chunks_mut().0.iter_mut().zip(from.chunks_exact(pixel)) {
                *to = places.map(|place| from[place]);
            }
        }
        Ok(picture.into())
    }
}
