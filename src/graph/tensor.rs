//! The operations that a model is written in.

use std::ops::{Add, Mul};

use super::{
    Activation, Convolution, Filter, Loss, Mean, Op, Pass, Pointwise, Pooling, Shape, Trace, Value,
    Variable,
};

/// The longest side of a pooling window. The inverse searches every window over a pixel, and
/// lavapipe ends a thread's loops after 65,535 turns.
const MAX_POOL: usize = 15;

/// A tensor in a [`Trace`]. It holds no numbers, and is free to copy.
#[derive(Clone, Copy)]
pub struct Tensor<'t> {
    pub(super) trace: &'t Trace<'t>,
    pub(super) value: Value,
    pub(super) tracked: bool,
}

impl<'t> Tensor<'t> {
    pub(super) fn new(trace: &'t Trace<'t>, value: Value) -> Self {
        Self { trace, value, tracked: true }
    }

    /// The trace that the tensor belongs to.
    pub fn trace(self) -> &'t Trace<'t> {
        self.trace
    }

    /// The tensor's shape.
    pub fn shape(self) -> Shape {
        self.trace.graph.borrow().shape(self.value)
    }

    /// This tensor's values, as a constant that no gradient flows through.
    pub fn detach(self) -> Self {
        Self { tracked: false, ..self }
    }

    /// Applies a function to each value.
    pub fn activate(self, activation: Activation) -> Self {
        if let Activation::LeakyRelu(slope) = activation {
            self.trace.require(slope >= 0.0, || format!("LeakyReLU's slope {slope} is negative"));
        }
        self.pointwise(Pointwise::Activate(activation), &[])
    }

    /// Adds `bias` to each pixel if it is one pixel, or to each frame if it is one frame.
    pub fn add_bias(self, bias: Self) -> Self {
        if bias.shape() != Shape::vector(self.shape().channels) {
            bias.require_shape(Shape { batch: 1, ..self.shape() }, "a bias");
        }
        self.pointwise(Pointwise::AddBias, &[bias])
    }

    /// Multiplies each channel by its value in `gains`.
    pub fn multiply_channels(self, gains: Self) -> Self {
        self.require_vectors(&[gains]);
        self.pointwise(Pointwise::MultiplyChannels, &[gains])
    }

    /// The mean of each frame's pixels. It has no gradient.
    pub fn mean_of_pixels(self) -> Self {
        let shape = self.shape();
        let sums = self.trace.apply(Op::Sum, &[self], Shape { height: 1, width: 1, ..shape });
        (shape.frame_pixels() as f64).recip() * sums
    }

    /// The largest value of each channel in each window. The padding never wins.
    pub fn max_pool(self, windows: Filter) -> Self {
        self.pooling_by(windows).map_or(self, |windows| self.pool(windows, Pooling::Gather, self))
    }

    /// The inverse of `pooled_from.max_pool(windows)`: puts each value where its window's largest
    /// was, with zeros elsewhere. Values that overlapping windows put in one place are added.
    pub fn max_unpool(self, pooled_from: Self, windows: Filter) -> Self {
        let Some(windows) = pooled_from.pooling_by(windows) else { return self };
        self.require_shape(windows.output, "the input of unpooling");
        self.pool(windows, Pooling::Scatter, pooled_from)
    }

    /// Convolves with `weights` of shape (outputs, kernel height, kernel width, inputs).
    pub fn convolve(self, weights: Self, filter: Filter) -> Self {
        match weights.as_convolution(filter, self.shape()) {
            Some(convolution) => self.pass(convolution, Pass::Forward, weights),
            None => self,
        }
    }

    /// The transpose of the convolution that takes frames of height and width `extent` to `self`.
    ///
    /// `weights` has the shape (inputs, kernel height, kernel width, outputs).
    pub fn convolve_transposed(self, weights: Self, filter: Filter, extent: [usize; 2]) -> Self {
        let grown = [self.shape().batch, extent[0], extent[1], weights.shape().channels];
        let Some(convolution) = weights.as_convolution(filter, grown.into()) else { return self };
        self.require_shape(convolution.output, "the input of a transposed convolution");
        self.pass(convolution, Pass::InputGradient, weights)
    }

    /// Normalises each channel by its mean and variance in this batch, then scales and shifts it.
    ///
    /// Each run also moves `running`, a mean and an unbiased variance, towards the batch's by the
    /// fraction `momentum`.
    pub fn batch_norm(
        self,
        affine: [Self; 2],
        running: [Variable; 2],
        momentum: f64,
        epsilon: f64,
    ) -> Self {
        let shape = self.shape();
        self.trace.require(shape.pixels() > 1, || {
            format!("BatchNorm cannot train on {shape}, which is one value a channel")
        });
        self.require_vectors(&affine);
        let shapes = [shape, Shape { batch: 2, ..Shape::vector(shape.channels) }];
        let [y, moments] =
            self.trace.apply_many(Op::BatchNorm { epsilon }, &[self, affine[0], affine[1]], shapes);
        self.trace.track_moments(running, moments, shape.pixels(), momentum);
        y
    }

    /// Normalises each channel by a given mean and variance, then scales and shifts it.
    pub fn frozen_batch_norm(self, affine: [Self; 2], moments: [Self; 2], epsilon: f64) -> Self {
        let vectors = [moments.map(Self::detach), affine].concat();
        self.require_vectors(&vectors);
        self.pointwise(Pointwise::Normalize { epsilon }, &vectors)
    }

    /// The logarithm of the softmax over each pixel's channels.
    pub fn log_softmax(self) -> Self {
        self.trace.apply(Op::LogSoftmax, &[self], self.shape())
    }

    /// The mean loss of these predictions.
    pub fn loss(self, loss: Loss, target: Self, mean: Mean) -> Self {
        target.require_shape(self.shape(), "the target of a loss");
        let target = if loss == Loss::Logistic { target.detach() } else { target };
        self.trace.apply(Op::Loss(loss), &[self, target], mean.of(self.shape()))
    }

    pub(super) fn pointwise(self, step: Pointwise, operands: &[Self]) -> Self {
        self.trace.apply(Op::Pointwise(step), &[&[self], operands].concat(), self.shape())
    }

    pub(super) fn pass(self, convolution: Convolution, pass: Pass, other: Self) -> Self {
        let shape = match pass {
            Pass::Forward => convolution.output,
            Pass::InputGradient => convolution.input,
            Pass::WeightGradient => convolution.weights(),
        };
        self.trace.apply(Op::Convolve(convolution, pass), &[self, other], shape)
    }

    pub(super) fn pool(self, windows: Convolution, direction: Pooling, guide: Self) -> Self {
        let shape = if direction == Pooling::Gather { windows.output } else { windows.input };
        self.trace.apply(Op::Pool(windows, direction), &[self, guide.detach()], shape)
    }

    fn pooling_by(self, filter: Filter) -> Option<Convolution> {
        let (shape, Filter { kernel, padding, .. }) = (self.shape(), filter);
        let sound = (0..2).all(|axis| padding[axis] < kernel[axis] && kernel[axis] <= MAX_POOL);
        let windows = Convolution::new(filter, shape, shape.channels).filter(|_| sound);
        self.trace.require(windows.is_some(), || format!("{filter:?} cannot pool {shape}"));
        windows
    }

    pub(crate) fn require_shape(self, wanted: Shape, what: &str) {
        let shape = self.shape();
        self.trace.require(shape == wanted, || format!("{what} must be {wanted}, not {shape}"));
    }

    /// The convolution that these weights make of `input`.
    fn as_convolution(self, filter: Filter, input: Shape) -> Option<Convolution> {
        let convolution = Convolution::new(filter, input, self.shape().batch);
        self.trace.require(convolution.is_some(), || format!("{filter:?} does not fit {input}"));
        self.require_shape(convolution?.weights(), "the weights of a convolution");
        convolution
    }

    fn require_vectors(self, vectors: &[Self]) {
        let shape = Shape::vector(self.shape().channels);
        vectors.iter().for_each(|vector| vector.require_shape(shape, "a value for each channel"));
    }
}

impl Add for Tensor<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        other.require_shape(self.shape(), "the second term of a sum");
        self.pointwise(Pointwise::Add, &[other])
    }
}

/// Value by value.
impl Mul for Tensor<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        other.require_shape(self.shape(), "the second factor of a product");
        self.pointwise(Pointwise::Multiply, &[other])
    }
}

impl<'t> Mul<Tensor<'t>> for f64 {
    type Output = Tensor<'t>;

    fn mul(self, tensor: Tensor<'t>) -> Tensor<'t> {
        if self == 1.0 {
            return tensor;
        }
        tensor.trace.require_finite(self);
        tensor.pointwise(Pointwise::Scale(self), &[])
    }
}
