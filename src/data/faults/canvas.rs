//! A colour picture in floats from 0 to 1, with the sampling and blurring that faults are made of.

use image::{Pixel as _, Rgb, Rgb32FImage, imageops};

/// The width that the faults' lengths are given for.
const USUAL_WIDTH: f32 = 224.0;

pub type Colour = [f32; 3];

/// What lies outside a picture.
#[derive(Clone, Copy, PartialEq)]
pub enum Border {
    Black,
    Edge,
    Mirror,
}

pub struct Canvas(Rgb32FImage);

/// `from` where `share` is zero, and `to` where it is one.
pub fn blend(from: Colour, to: Colour, share: f32) -> Colour {
    std::array::from_fn(|channel| from[channel] + share * (to[channel] - from[channel]))
}

impl Canvas {
    /// Takes one channel or three.
    pub fn from_bytes(pixels: &[u8], [height, width]: [usize; 2]) -> Self {
        let channels = pixels.len() / (height * width);
        Self(Rgb32FImage::from_fn(width as u32, height as u32, |x, y| {
            let pixel = &pixels[(y as usize * width + x as usize) * channels..];
            Rgb([0, 1, 2].map(|channel| f32::from(pixel[channel % channels]) / 255.0))
        }))
    }

    pub fn to_bytes(&self, channels: usize) -> Vec<u8> {
        // A conversion to an integer clamps.
        let byte = |value: f32| (255.0 * value + 0.5) as u8;
        match channels {
            1 => self.0.pixels().map(|pixel| Rgb(pixel.0.map(byte)).to_luma()[0]).collect(),
            _ => self.0.iter().copied().map(byte).collect(),
        }
    }

    pub fn height(&self) -> f32 {
        self.0.height() as f32
    }

    pub fn width(&self) -> f32 {
        self.0.width() as f32
    }

    /// The pixels in one unit of the faults' lengths.
    pub fn scale(&self) -> f32 {
        self.width() / USUAL_WIDTH
    }

    /// A picture of the same size, from each pixel's row and column and its colour.
    pub fn map(&self, mut colour: impl FnMut([f32; 2], Colour) -> Colour) -> Self {
        Self(Rgb32FImage::from_fn(self.0.width(), self.0.height(), |x, y| {
            Rgb(colour([y as f32, x as f32], self.0[(x, y)].0))
        }))
    }

    /// A Gaussian blur with this standard deviation. It is never too slight to show.
    pub fn blurred(&self, deviation: f32) -> Self {
        Self(imageops::blur(&self.0, (deviation * self.scale()).max(0.5)))
    }

    /// The picture turned about its centre, and enlarged by `zoom`.
    pub fn rotated(&self, degrees: f32, zoom: f32, border: Border) -> Self {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let [middle, centre] = [self.height(), self.width()].map(|side| (side - 1.0) / 2.0);
        self.map(|[y, x], _| {
            let [y, x] = [(y - middle) / zoom, (x - centre) / zoom];
            self.sample([middle + cosine * y + sine * x, centre + cosine * x - sine * y], border)
        })
    }

    /// The colour at a row and a column, by a Catmull-Rom spline. Bilinear sampling would add a blur.
    pub fn sample(&self, [y, x]: [f32; 2], border: Border) -> Colour {
        let (rows, columns) = (taps(y, self.0.height(), border), taps(x, self.0.width(), border));
        let mut sum = [0.0; 3];
        for (row, down) in rows {
            for (column, across) in columns {
                let pixel = self.0[(column, row)];
                sum = std::array::from_fn(|channel| sum[channel] + down * across * pixel[channel]);
            }
        }
        sum
    }
}

/// The four pixels of a side of this length that make the sample `at`, and their weights.
fn taps(at: f32, side: u32, border: Border) -> [(u32, f32); 4] {
    let side = side as i32;
    [-1, 0, 1, 2].map(|offset| {
        let tap = at.floor() as i32 + offset;
        let weight = match (tap as f32 - at).abs() {
            gap if gap <= 1.0 => (1.5 * gap - 2.5) * gap * gap + 1.0,
            gap => ((2.5 - 0.5 * gap) * gap - 4.0) * gap + 2.0,
        };
        let mirrored = tap.max(-1 - tap).min(2 * side - 1 - tap);
        let inside = if border == Border::Mirror { mirrored } else { tap }.clamp(0, side - 1);
        (inside as u32, if border == Border::Black && inside != tap { 0.0 } else { weight })
    })
}
