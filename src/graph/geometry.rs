//! Which pixels a convolution connects.

use std::ops::Range;

use super::Shape;

/// How a convolution's kernel moves over a frame. Each pair is vertical, then horizontal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filter {
    /// The kernel's size.
    pub kernel: [usize; 2],
    /// The step between its positions.
    pub stride: [usize; 2],
    /// The zeros added on each side of the frame.
    pub padding: [usize; 2],
}

impl Filter {
    /// A filter that is the same along both axes.
    pub const fn square(kernel: usize, stride: usize, padding: usize) -> Self {
        Self { kernel: [kernel; 2], stride: [stride; 2], padding: [padding; 2] }
    }

    /// A filter that reduces a whole frame of this height and width to one pixel.
    pub const fn covering(extent: [usize; 2]) -> Self {
        Self { kernel: extent, stride: [1; 2], padding: [0; 2] }
    }

    /// The height and width that the filter makes of `input`, or `None` if the kernel does not fit.
    pub fn output(self, input: [usize; 2]) -> Option<[usize; 2]> {
        let along = |axis: usize| {
            let room = (input[axis] + 2 * self.padding[axis]).checked_sub(self.kernel[axis])?;
            Some(room.checked_div(self.stride[axis])? + 1)
        };
        Some([along(0)?, along(1)?])
    }
}

/// The shapes of one convolution, shared by its three passes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Convolution {
    pub filter: Filter,
    pub input: Shape,
    pub output: Shape,
}

impl Convolution {
    pub fn new(mut filter: Filter, input: Shape, outputs: usize) -> Option<Self> {
        let [height, width] = filter.output(input.extent())?;
        // A kernel with one position may take any stride. A stride of its own size leaves one tap
        // to each phase of the input gradient, which makes a bottleneck a plain product.
        for (axis, positions) in [height, width].into_iter().enumerate() {
            if positions == 1 {
                filter.stride[axis] = filter.stride[axis].max(filter.kernel[axis]);
            }
        }
        let output = Shape { batch: input.batch, height, width, channels: outputs };
        Some(Self { filter, input, output })
    }

    pub fn weights(&self) -> Shape {
        let [height, width] = self.filter.kernel;
        Shape { batch: self.output.channels, height, width, channels: self.input.channels }
    }

    /// Whether each frame or each pixel is one patch, which makes it a plain matrix product.
    pub fn is_product(&self) -> bool {
        let Filter { kernel, stride, padding } = self.filter;
        padding == [0, 0] && (kernel == self.input.extent() || [kernel, stride] == [[1, 1]; 2])
    }

    pub fn flops(&self) -> f64 {
        2.0 * self.output.pixels() as f64 * self.weights().size() as f64
    }

    /// The input rows that these output rows read. Rows are numbered through the whole batch.
    pub fn input_rows(&self, rows: Range<usize>) -> Range<usize> {
        if rows.is_empty() {
            return 0..0;
        }
        let Filter { kernel, stride, padding } = self.filter;
        let edge = |row: usize, reach: usize| {
            let (frame, y) = (row / self.output.height, row % self.output.height);
            let y = (y * stride[0] + reach).saturating_sub(padding[0]);
            frame * self.input.height + y.min(self.input.height)
        };
        edge(rows.start, 0)..edge(rows.end - 1, kernel[0])
    }

    /// The output rows that read these input rows. Rows are numbered through the whole batch.
    pub fn output_rows(&self, rows: Range<usize>) -> Range<usize> {
        let Filter { kernel, stride, padding } = self.filter;
        let edge = |row: usize, reach: usize| {
            let (frame, y) = (row / self.input.height, row % self.input.height);
            let y = (y + padding[0] + 1).saturating_sub(reach).div_ceil(stride[0]);
            frame * self.output.height + y.min(self.output.height)
        };
        edge(rows.start, kernel[0])..edge(rows.end - 1, 0)
    }
}
