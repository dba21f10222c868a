//! The extent of a tensor.

use std::fmt;

/// Batch, height, width and channels, the last varying fastest in memory.
///
/// A convolution's weights use the same axes for outputs, kernel height, kernel width and inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of frames.
    pub batch: usize,
    /// Rows in a frame.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl Shape {
    /// A single number.
    pub const SCALAR: Self = Self::vector(1);

    /// One value a channel.
    pub const fn vector(channels: usize) -> Self {
        Self { batch: 1, height: 1, width: 1, channels }
    }

    /// The four extents, in order.
    pub fn dimensions(self) -> [usize; 4] {
        [self.batch, self.height, self.width, self.channels]
    }

    /// Height and width.
    pub fn extent(self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// The number of pixels in the whole batch.
    pub fn pixels(self) -> usize {
        self.batch * self.height * self.width
    }

    /// The number of pixels in one frame.
    pub fn frame_pixels(self) -> usize {
        self.height * self.width
    }

    /// The number of values in one frame.
    pub fn frame_size(self) -> usize {
        self.height * self.width * self.channels
    }

    /// The number of values.
    pub fn size(self) -> usize {
        self.pixels() * self.channels
    }
}

impl From<[usize; 4]> for Shape {
    fn from([batch, height, width, channels]: [usize; 4]) -> Self {
        Self { batch, height, width, channels }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}x{}x{}", self.batch, self.height, self.width, self.channels)
    }
}
