//! Matrix products and distances, on tensors seen as matrices with one frame a row.
//!
//! A product is a convolution whose kernel covers the frame, so it runs on the same core.

use super::{Activation, Convolution, Filter, Loss, Mean, Pass, Shape, Tensor};

impl Tensor<'_> {
    /// `self · otherᵀ`: each frame's dot product with each frame of `other`, as its channels.
    pub fn times_transposed(self, other: Self) -> Self {
        self.convolve(other, Filter::covering(self.shape().extent()))
    }

    /// `self · other`: for each row of coefficients, that combination of the frames of `other`.
    pub fn times(self, other: Self) -> Self {
        let extent = other.shape().extent();
        self.convolve_transposed(other, Filter::covering(extent), extent)
    }

    /// `selfᵀ · other`: for each column of coefficients, that combination of the frames of `other`.
    /// It has no gradient.
    pub fn transposed_times(self, other: Self) -> Self {
        let filter = Filter::covering(other.shape().extent());
        let product = Convolution::new(filter, other.shape(), self.shape().channels);
        let product = product.expect("a covering kernel fits");
        self.require_shape(product.output, "the coefficients of a product");
        self.pass(product, Pass::WeightGradient, other)
    }

    /// The squared length of each frame.
    pub fn squared_lengths(self) -> Self {
        self.shape().frame_size() as f64 * self.loss(Loss::Product, self, Mean::OfEachFrame)
    }

    /// The squared distance from each frame to each frame of `bank`, as its channels.
    ///
    /// `bank_lengths` holds the bank's squared lengths, one a channel. The distances are
    /// `|x|² + |b|² - 2 x·b`, so centre both sides first to keep their precision.
    pub fn squared_distances(self, bank: Self, bank_lengths: Self) -> Self {
        let ones = self.trace.constant(Shape { batch: bank.shape().batch, ..Shape::SCALAR }, 1.0);
        let lengths = self.squared_lengths().times_transposed(ones).add_bias(bank_lengths);
        (lengths + (-2.0 * self).times_transposed(bank)).activate(Activation::Relu)
    }

    /// The mean of each pixel's channels.
    pub fn mean_of_channels(self) -> Self {
        let channels = self.shape().channels;
        self.mix_channels(self.trace.constant(Shape::vector(channels), (channels as f64).recip()))
    }

    /// Each pixel's channels, followed by those of `other`. It takes two products, so it suits
    /// small tensors.
    pub fn join(self, other: Self) -> Self {
        let channels = self.shape().channels + other.shape().channels;
        let placed = |part: Self, first: usize| {
            let width = part.shape().channels;
            let one_hot = |index| f32::from(index / width == first + index % width);
            part.mix_channels(
                self.trace.data([channels, 1, 1, width], (0..channels * width).map(one_hot)),
            )
        };
        placed(self, 0) + placed(other, self.shape().channels)
    }

    /// Each pixel's dot product with each row of `matrix`: a linear layer.
    pub fn mix_channels(self, matrix: Self) -> Self {
        self.convolve(matrix, Filter::covering([1, 1]))
    }
}
