//! The operations that a model is written in.

use std::ops::{Add, Mul};

use super::{
    Activation, Convolution, Filter, Loss, Mean, Op, Pass, Pooling, Shape, Trace, Value, Variable,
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

    /// The trace that it belongs to.
    pub fn trace(self) -> &'t Trace<'t> {
        self.trace
    }

    /// Its shape.
    pub fn shape(self) -> Shape {
        self.trace.graph.borrow().shape(self.value)
    }

    /// The same values, as a constant that no gradient flows through.
    pub fn detach(self) -> Self {
        Self { tracked: false, ..self }
    }

    /// Applies a function to each value.
    pub fn activate(self, activation: Activation) -> Self {
        if let Activation::LeakyRelu(slope) = activation {
            self.trace.require(slope >= 0.0, || format!("LeakyReLU's slope {slope} is negative"));
        }
        self.trace.apply(Op::Activate(activation), &[self], self.shape())
    }

    /// Adds `bias` to each pixel if it is one pixel, or to each frame if it is one frame.
    pub fn add_bias(self, bias: Self) -> Self {
        if bias.shape() != Shape::vector(self.shape().channels) {
            bias.require_shape(Shape { batch: 1, ..self.shape() }, "a bias");
        }
        self.trace.apply(Op::AddBias, &[self, bias], self.shape())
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
        let moments = self.trace.apply_many(
            Op::Moments,
            &[self.detach()],
            [Shape::vector(shape.channels); 2],
        );
        self.trace.track_moments(running, moments, shape.pixels(), momentum);
        self.normalize(moments, affine, Op::Normalize { epsilon, frozen: false })
    }

    /// Normalises each channel by a given mean and variance, then scales and shifts it.
    pub fn frozen_batch_norm(self, affine: [Self; 2], moments: [Self; 2], epsilon: f64) -> Self {
        self.normalize(moments, affine, Op::Normalize { epsilon, frozen: true })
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

    fn normalize(self, [mean, variance]: [Self; 2], [scale, shift]: [Self; 2], op: Op) -> Self {
        let inputs = [self, mean.detach(), variance.detach(), scale, shift];
        for vector in &inputs[1..] {
            vector.require_shape(Shape::vector(self.shape().channels), "a vector of BatchNorm");
        }
        self.trace.apply(op, &inputs, self.shape())
    }
}

impl Add for Tensor<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        other.require_shape(self.shape(), "the second term of a sum");
        self.trace.apply(Op::Add, &[self, other], self.shape())
    }
}

impl<'t> Mul<Tensor<'t>> for f64 {
    type Output = Tensor<'t>;

    fn mul(self, tensor: Tensor<'t>) -> Tensor<'t> {
        if self == 1.0 {
            return tensor;
        }
        tensor.trace.apply(Op::Scale(self), &[tensor], tensor.shape())
    }
}
