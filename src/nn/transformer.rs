//! The layers that work on each pixel's channels.

use crate::graph::{Init, Role, Shape, Tensor, Variable, Variables};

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
