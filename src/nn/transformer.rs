//! A transformer's layers. Each pixel of a frame is a token.

use crate::graph::{Activation, Init, Role, Shape, Tensor, Variable, Variables};

/// A linear layer with a bias.
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    weights: Variable,
    bias: Variable,
}

impl Linear {
    /// Declares the layer, with PyTorch's starting values.
    pub fn new(variables: &mut Variables, name: &str, [inputs, outputs]: [usize; 2]) -> Self {
        let init = Init::Uniform((inputs as f32).sqrt().recip());
        let mut declare =
            |part, shape, role| variables.declare(format!("{name}.{part}"), shape, role, init);
        Self {
            weights: declare("weight", [outputs, 1, 1, inputs], Role::Matrix),
            bias: declare("bias", [1, 1, 1, outputs], Role::Vector),
        }
    }

    /// Traces the layer.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        x.mix_channels(x.trace().variable(self.weights)).add_bias(x.trace().variable(self.bias))
    }
}

/// Layer normalisation. No gradient flows back through it.
#[derive(Clone, Copy, Debug)]
pub struct LayerNorm {
    affine: [Variable; 2],
    epsilon: f64,
}

impl LayerNorm {
    /// Declares the layer.
    pub fn new(variables: &mut Variables, name: &str, channels: usize, epsilon: f64) -> Self {
        let vector = |(part, start)| {
            let name = format!("{name}.{part}");
            variables.declare(name, Shape::vector(channels), Role::Vector, Init::Constant(start))
        };
        Self { affine: [("weight", 1.0), ("bias", 0.0)].map(vector), epsilon }
    }

    /// Traces the layer.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        let [scale, shift] = self.affine.map(|variable| x.trace().variable(variable));
        x.standardize(self.epsilon).multiply_channels(scale).add_bias(shift)
    }
}

/// Two linear layers with an activation between them, where a token is four times as wide.
#[derive(Clone, Copy, Debug)]
pub struct FeedForward {
    widen: Linear,
    narrow: Linear,
    activation: Activation,
}

impl FeedForward {
    /// Declares the layers `NAME.fc1` and `NAME.fc2`.
    pub fn new(
        variables: &mut Variables,
        name: &str,
        width: usize,
        activation: Activation,
    ) -> Self {
        Self {
            widen: Linear::new(variables, &format!("{name}.fc1"), [width, 4 * width]),
            narrow: Linear::new(variables, &format!("{name}.fc2"), [4 * width, width]),
            activation,
        }
    }

    /// Traces the layers.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        self.narrow.forward(self.widen.forward(x).activate(self.activation))
    }
}

/// What sets one network's transformer blocks apart: their functions, and the names of their layers.
#[derive(Clone, Copy, Debug)]
pub struct BlockSettings {
    /// The layer norms before attention and before the feed-forward layers.
    pub norms: [&'static str; 2],
    /// The linear layers for the queries, the keys, the values and attention's output.
    pub projections: [&'static str; 4],
    /// The gains on the two branches (LayerScale), if there are any.
    pub gains: Option<[&'static str; 2]>,
    /// The activation in the feed-forward layers.
    pub activation: Activation,
    /// The layer norms' epsilon.
    pub epsilon: f64,
}

/// A transformer block that normalises before each branch. No gradient flows back through it.
#[derive(Clone, Debug)]
pub struct TransformerBlock {
    norms: [LayerNorm; 2],
    projections: [Linear; 4],
    feed_forward: FeedForward,
    gains: Option<[Variable; 2]>,
    heads: usize,
}

impl TransformerBlock {
    /// Declares a block for tokens of this `width`, with this many `heads` of attention.
    pub fn new(
        variables: &mut Variables,
        name: &str,
        [width, heads]: [usize; 2],
        BlockSettings { norms, projections, gains, activation, epsilon }: BlockSettings,
    ) -> Self {
        let name = |part: &str| format!("{name}.{part}");
        let ones = Init::Constant(1.0);
        Self {
            projections: projections.map(|part| Linear::new(variables, &name(part), [width; 2])),
            norms: norms.map(|part| LayerNorm::new(variables, &name(part), width, epsilon)),
            feed_forward: FeedForward::new(variables, &name("mlp"), width, activation),
            gains: gains.map(|parts| {
                parts.map(|part| {
                    variables.declare(name(part), Shape::vector(width), Role::Vector, ones)
                })
            }),
            heads,
        }
    }

    /// Traces the block.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        let scaled = |branch: Tensor<'t>, index: usize| match self.gains {
            Some(gains) => branch.multiply_channels(x.trace().variable(gains[index])),
            None => branch,
        };
        let (normed, [query, key, value, output]) = (self.norms[0].forward(x), self.projections);
        let [queries, keys, values] = [query, key, value].map(|linear| linear.forward(normed));
        let x = scaled(output.forward(queries.attend(keys, values, self.heads)), 0) + x;
        scaled(self.feed_forward.forward(self.norms[1].forward(x)), 1) + x
    }
}
