//! The operations that both executors implement.

use super::{Convolution, Shape};

/// A function applied to each value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// `x` where it is positive, and otherwise `x` times this slope, which cannot be negative.
    LeakyRelu(f64),
    /// The hyperbolic tangent.
    Tanh,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// `exp(x)`.
    Exp,
    /// `x` times the normal distribution's share below `x`. It has no gradient.
    Gelu,
    /// GELU's approximation by `tanh`, which some networks were trained with. It has no gradient.
    GeluTanh,
    /// The natural logarithm of a positive number. It has no gradient.
    Log,
    /// The square root, and zero below zero. It has no gradient.
    Root,
}

impl Activation {
    pub(crate) fn has_gradient(self) -> bool {
        !matches!(self, Self::Gelu | Self::GeluTanh | Self::Log | Self::Root)
    }
}

/// What one predicted value `p` costs, given its target `t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// `|p - t|`.
    Absolute,
    /// `(p - t)²`.
    Square,
    /// The cross-entropy between `sigmoid(p)` and the label `t`, which takes no gradient.
    Logistic,
    /// `p · t`.
    Product,
}

/// What a loss is averaged over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mean {
    /// Everything, giving one number.
    OfBatch,
    /// Each frame, giving a number a frame.
    OfEachFrame,
}

impl Mean {
    pub(crate) fn of(self, shape: Shape) -> Shape {
        match self {
            Self::OfBatch => Shape::SCALAR,
            Self::OfEachFrame => Shape { batch: shape.batch, ..Shape::SCALAR },
        }
    }
}

/// Which of a convolution's three tensors is computed from the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// `[x, weights] -> [y]`
    Forward,
    /// `[dy, weights] -> [dx]`, which is also the transposed convolution.
    InputGradient,
    /// `[dy, x] -> [dweights]`
    WeightGradient,
}

/// Which way values move between a frame and its pooled form, through the places where a guide
/// of the frame's size is largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pooling {
    /// `[large, guide] -> [small]`
    Gather,
    /// `[small, guide] -> [large]`, with zeros elsewhere. Each is the other's gradient.
    Scatter,
}

/// An operation that makes each value from the one in the same place, given some operands.
///
/// It can run on another operation's result before that is written; see [`Node::epilogue`].
///
/// [`Node::epilogue`]: super::Node::epilogue
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pointwise {
    /// `[]`
    Scale(f64),
    /// `[addend]`
    Add,
    /// `[factor]`
    Multiply,
    /// `[bias]`, which is one pixel or one frame.
    AddBias,
    /// `[gains]`, one for each channel.
    MultiplyChannels,
    /// `[mean, variance, scale, shift]`: BatchNorm with moments that are given.
    Normalize { epsilon: f64 },
    /// `[]`
    Activate(Activation),
    /// `[y]`, taking `dy` to `dx`.
    ActivationGradient(Activation),
}

impl Pointwise {
    pub fn operands(self) -> usize {
        match self {
            Self::Scale(_) | Self::Activate(_) => 0,
            Self::Normalize { .. } => 4,
            _ => 1,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scale(_) => "scale",
            Self::Add => "add",
            Self::Multiply => "multiply",
            Self::AddBias => "bias",
            Self::MultiplyChannels => "gain",
            Self::Normalize { .. } => "frozen batch norm",
            Self::Activate(_) => "activation",
            Self::ActivationGradient(_) => "activation gradient",
        }
    }
}

/// An operation, written below as `[inputs] -> [outputs]`. `dy` is the gradient of `y`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// `[x, operands..] -> [y]`
    Pointwise(Pointwise),
    /// `[x] -> [sums]`. Each frame of the output sums the stretches of its size in its share of `x`:
    /// over everything for a bias's gradient, or over each frame's pixels.
    Sum,
    /// See [`Pass`].
    Convolve(Convolution, Pass),
    /// See [`Pooling`]. The windows are those of a convolution.
    Pool(Convolution, Pooling),
    /// `[x, scale, shift] -> [y, moments]`. The moments are two frames: each channel's mean, and
    /// its biased variance.
    BatchNorm { epsilon: f64 },
    /// `[dy, x, moments, scale] -> [dx, dscale, dshift]`
    BatchNormGradient { epsilon: f64 },
    /// `[x] -> [y]`, over the channels of each pixel.
    LogSoftmax,
    /// `[dy, y] -> [dx]`
    LogSoftmaxGradient,
    /// `[prediction, target] -> [mean]`. The output's shape says which [`Mean`].
    Loss(Loss),
    /// `[dmean, prediction, target] -> [dprediction]`
    LossGradient(Loss),
    /// `[x] -> [y]`: each pixel over the root of its channels' mean square, after their mean is
    /// taken out if `centre`.
    Standardize { centre: bool, epsilon: f64 },
    /// `[queries, keys, values] -> [y]`, among the pixels of each frame, with this many heads.
    Attention(usize),
    /// `[x] -> [y]`: each frame's pixels in order, moved on by this many, with zeros in the gaps.
    Shift(isize),
    /// `[x, earlier values, their indices] -> [values, indices]`: the smallest, in order, for each
    /// pixel of the output. The values in its share of `x` are numbered from `first`.
    Smallest { first: usize },
    /// `[the gradients of an Adam update] -> [how many of their values are not finite]`
    CountNonFinite,
}

impl Op {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pointwise(pointwise) => pointwise.name(),
            Self::Sum => "sum",
            Self::Convolve(_, Pass::Forward) => "convolution",
            Self::Convolve(_, Pass::InputGradient) => "input gradient",
            Self::Convolve(_, Pass::WeightGradient) => "weight gradient",
            Self::Pool(_, Pooling::Gather) => "pool",
            Self::Pool(_, Pooling::Scatter) => "unpool",
            Self::BatchNorm { .. } => "batch norm",
            Self::BatchNormGradient { .. } => "batch norm gradient",
            Self::LogSoftmax => "log softmax",
            Self::LogSoftmaxGradient => "log softmax gradient",
            Self::Loss(_) => "loss",
            Self::LossGradient(_) => "loss gradient",
            Self::Standardize { .. } => "standardize",
            Self::Attention(_) => "attention",
            Self::Shift(_) => "shift",
            Self::Smallest { .. } => "smallest",
            Self::CountNonFinite => "count non-finite",
        }
    }
}
