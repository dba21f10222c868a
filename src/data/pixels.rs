//! A camera's own buffers, as a monitor gets them and as bags store them.

use image::{DynamicImage, ImageBuffer};

use super::Size;
use crate::{Error, Result};

/// The order of a pixel's samples. Alpha is ignored.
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
    /// Two pixels in four bytes. YUV is taken to be BT.601 with video levels, as in V4L2 and OpenCV.
    Yuyv,
    Uyvy,
    /// A plane of brightness, and then half as many rows of U and V in turn.
    Nv12,
    Nv21,
    /// A Bayer mosaic, named for its first two samples of the first two rows.
    Rggb,
    Bggr,
    Grbg,
    Gbrg,
}

/// One frame, with its top row first.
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
    /// The samples in a row of pixels, and the rows in a frame.
    fn extent(self, Size { width, height }: Size) -> [usize; 2] {
        let [width, height] = [width as usize, height as usize];
        match self {
            Self::Rgb | Self::Bgr => [3 * width, height],
            Self::Rgba | Self::Bgra => [4 * width, height],
            Self::Yuyv | Self::Uyvy => [2 * width.next_multiple_of(2), height],
            Self::Nv12 | Self::Nv21 => [width.next_multiple_of(2), height + height.div_ceil(2)],
            Self::Grey | Self::Rggb | Self::Bggr | Self::Grbg | Self::Gbrg => [width, height],
        }
    }
}

impl<'a> Pixels<'a> {
    /// Rows with a byte for each sample, and no gaps between them.
    pub fn packed(bytes: &'a [u8], size: Size, layout: Layout) -> Self {
        Self { bytes, size, stride: layout.extent(size)[0], layout }
    }

    /// A copy as a picture, from a byte for each sample. Fails if the bytes are not one frame of
    /// this size.
    pub fn to_picture(self) -> Result<DynamicImage> {
        let (rows, Size { width, height }) = (self.rows(1)?, self.size);
        let samples =
            yuv(&rows, self.size, self.layout).unwrap_or_else(|| interleaved(&rows, self.layout));
        let picture = match self.layout {
            Layout::Grey => {
                ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8)
            }
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        };
        Ok(picture.expect("the rows were counted"))
    }

    /// A copy as a picture, from two bytes for each sample, which `sample` joins: give
    /// [`u16::from_le_bytes`] for most cameras. The layout cannot be YUV.
    pub fn to_deep_picture(self, sample: impl Fn([u8; 2]) -> u16) -> Result<DynamicImage> {
        if matches!(self.layout, Layout::Yuyv | Layout::Uyvy | Layout::Nv12 | Layout::Nv21) {
            return Err(self.unreadable("YUV is read only with a byte for each sample"));
        }
        let joined = |row: &[u8]| Vec::from_iter(row.as_chunks().0.iter().map(|&it| sample(it)));
        let rows: Vec<_> = self.rows(2)?.into_iter().map(joined).collect();
        let samples = interleaved(&Vec::from_iter(rows.iter().map(Vec::as_slice)), self.layout);
        let Size { width, height } = self.size;
        let picture = match self.layout {
            Layout::Grey => {
                ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma16)
            }
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb16),
        };
        Ok(picture.expect("the rows were counted"))
    }

    /// The rows without their padding, which the last may lack.
    fn rows(self, sample_bytes: usize) -> Result<Vec<&'a [u8]>> {
        let (Self { bytes, stride, .. }, [samples, rows]) = (self, self.layout.extent(self.size));
        let row = samples * sample_bytes;
        let whole = |last: usize| stride.saturating_mul(rows - 1).saturating_add(last);
        if row == 0
            || rows == 0
            || stride < row
            || !(whole(row)..=whole(stride)).contains(&bytes.len())
        {
            return Err(
                self.unreadable(&format!("it has {} bytes in rows of {stride}", bytes.len()))
            );
        }
        Ok(bytes.chunks(stride).map(|padded| &padded[..row]).collect())
    }

    fn unreadable(self, cause: &str) -> Error {
        Error::unreadable(format!("a {} {:?} frame", self.size, self.layout), cause)
    }
}

/// Grey or RGB samples, from any layout but YUV.
fn interleaved<T: Copy + Into<u32> + TryFrom<u32>>(rows: &[&[T]], layout: Layout) -> Vec<T> {
    fn reordered<T: Copy, const N: usize>(rows: &[&[T]], places: [usize; 3]) -> Vec<T> {
        let mut pixels = Vec::with_capacity(rows.len() * rows[0].len() / N);
        for row in rows {
            pixels.extend(row.as_chunks::<N>().0.iter().map(|it| places.map(|place| it[place])));
        }
        pixels.into_flattened()
    }
    match layout {
        Layout::Bgr => reordered::<_, 3>(rows, [2, 1, 0]),
        Layout::Rgba => reordered::<_, 4>(rows, [0, 1, 2]),
        Layout::Bgra => reordered::<_, 4>(rows, [2, 1, 0]),
        Layout::Rggb => demosaiced(rows, [0, 0]),
        Layout::Grbg => demosaiced(rows, [1, 0]),
        Layout::Gbrg => demosaiced(rows, [0, 1]),
        Layout::Bggr => demosaiced(rows, [1, 1]),
        _ => rows.concat(),
    }
}

/// Bilinear interpolation of a Bayer mosaic whose first red sample is in this column and row.
fn demosaiced<T: Copy + Into<u32> + TryFrom<u32>>(rows: &[&[T]], red: [usize; 2]) -> Vec<T> {
    // A mirror at the edge keeps the mosaic's phase.
    let around = |at: usize, length: usize| {
        let last = length - 1;
        [at.abs_diff(1).min(last), if at < last { at + 1 } else { last.saturating_sub(1) }]
    };
    let mut pixels = Vec::with_capacity(rows.len() * rows[0].len());
    for (y, row) in rows.iter().enumerate() {
        let [above, below] = around(y, rows.len()).map(|it| rows[it]);
        pixels.extend((0..row.len()).map(|x| {
            let [left, right] = around(x, row.len());
            let sides = |row: &[T]| row[left].into() + row[right].into();
            // Each is four times a mean.
            let (own, across) = (4 * row[x].into(), 2 * sides(row));
            let down = 2 * (above[x].into() + below[x].into());
            let (cross, corners) = ((across + down) / 2, sides(above) + sides(below));
            let rgb = match [x % 2 == red[0], y % 2 == red[1]] {
                [true, true] => [own, cross, corners],
                [false, true] => [across, own, down],
                [true, false] => [down, own, across],
                [false, false] => [corners, cross, own],
            };
            rgb.map(|sum: u32| T::try_from((sum + 2) / 4).unwrap_or(row[x]))
        }));
    }
    pixels.into_flattened()
}

/// RGB samples, if the layout is YUV.
fn yuv(rows: &[&[u8]], size: Size, layout: Layout) -> Option<Vec<u8>> {
    let [width, height] = [size.width as usize, size.height as usize];
    let (planar, [luma, u, v]) = match layout {
        Layout::Yuyv => (false, [0, 1, 3]),
        Layout::Uyvy => (false, [1, 0, 2]),
        Layout::Nv12 => (true, [0, 0, 1]),
        Layout::Nv21 => (true, [0, 1, 0]),
        _ => return None,
    };
    let mut pixels = Vec::with_capacity(width * height);
    for (y, row) in rows[..height].iter().enumerate() {
        let (chroma, step) = if planar { (rows[height + y / 2], 1) } else { (*row, 2) };
        pixels.extend((0..width).map(|x| {
            let [u, v] = [u, v].map(|it| i32::from(chroma[x / 2 * 2 * step + it]) - 128);
            let grey = 298 * (i32::from(row[x * step + luma]) - 16) + 128;
            [grey + 409 * v, grey - 100 * u - 208 * v, grey + 516 * u]
                .map(|level| (level >> 8).clamp(0, 255) as u8)
        }));
    }
    Some(pixels.into_flattened())
}
