//! Matrix products and distances, on tensors seen as matrices with one frame a row.
//!
//! A product is a convolution whose kernel covers the frame, so it runs on the same core.

use super::{Activation, Convolution, Filter, Loss, Mean, Op, Pass, Shape, Tensor};

/// The most neighbours that [`Tensor::mean_of_nearest`] averages.
pub const MAX_NEIGHBOURS: usize = 32;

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

    /// For each row of squared distances, the mean of its `neighbours` smallest distances. It has
    /// no gradient.
    pub fn mean_of_nearest(self, neighbours: usize) -> Self {
        let shape = self.shape();
        self.require_shape(Shape { height: 1, width: 1, ..shape }, "a matrix of distances");
        let most = shape.channels.min(MAX_NEIGHBOURS);
        self.trace.require((1..=most).contains(&neighbours), || {
            format!("{neighbours} neighbours were asked for, and 1 to {most} are possible")
        });
        self.trace.apply(Op::Nearest(neighbours), &[self], Mean::OfEachFrame.of(shape))
    }
}
