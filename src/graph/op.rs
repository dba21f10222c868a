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

/// An operation, written below as `[inputs] -> [outputs]`. `dy` is the gradient of `y`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    /// `[] -> [y]`
    Fill(f64),
    /// `[x] -> [y]`
    Scale(f64),
    /// `[a, b] -> [y]`
    Add,
    /// `[x, bias] -> [y]`, where the bias is one pixel or one frame.
    AddBias,
    /// `[dy] -> [dbias]`
    BiasGradient,
    /// `[x] -> [y]`
    Activate(Activation),
    /// `[dy, y] -> [dx]`
    ActivationGradient(Activation),
    /// See [`Pass`].
    Convolve(Convolution, Pass),
    /// See [`Pooling`]. The windows are those of a convolution.
    Pool(Convolution, Pooling),
    /// `[x] -> [mean, biased variance]` of each channel.
    Moments,
    /// `[x, mean, variance, scale, shift] -> [y]`. Frozen moments do not depend on `x`.
    Normalize { epsilon: f64, frozen: bool },
    /// `[dy, x, mean, variance] -> [dscale, dshift]`
    NormalizeSums { epsilon: f64 },
    /// `[dy, x, mean, variance, scale, dscale, dshift] -> [dx]`, where the moments are `x`'s own.
    NormalizeGradient { epsilon: f64 },
    /// `[x] -> [y]`, over the channels of each pixel.
    LogSoftmax,
    /// `[dy, y] -> [dx]`
    LogSoftmaxGradient,
    /// `[prediction, target] -> [mean]`. The output's shape says which [`Mean`].
    Loss(Loss),
    /// `[dmean, prediction, target] -> [dprediction]`
    LossGradient(Loss),
    /// `[squared distances] -> [the mean of this many smallest distances]` of each frame.
    Nearest(usize),
    /// `[the gradients of an Adam update] -> [how many of their values are not finite]`
    CountNonFinite,
}
