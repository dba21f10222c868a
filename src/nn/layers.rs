//! Layers with variables. Each takes a name, and names its variables as PyTorch would.

use crate::graph::{Filter, Init, Role, Shape, Tensor, Variable, Variables};

/// Which statistics BatchNorm uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Those of the batch, which also update the running ones.
    Training,
    /// The running ones, so that a frame's result does not depend on its batch.
    Frozen,
}

/// A convolution without a bias.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    weights: Variable,
    filter: Filter,
}

impl Conv {
    /// Declares a convolution from `inputs` channels to `outputs`.
    pub fn new(
        variables: &mut Variables,
        name: &str,
        [inputs, outputs]: [usize; 2],
        filter: Filter,
        init: Init,
    ) -> Self {
        let shape = [outputs, filter.kernel[0], filter.kernel[1], inputs];
        let weights = variables.declare(format!("{name}.weight"), shape, Role::Filter, init);
        Self { weights, filter }
    }

    /// Traces the layer.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        x.convolve(x.trace().variable(self.weights), self.filter)
    }
}

/// A transposed convolution without a bias.
#[derive(Clone, Copy, Debug)]
pub struct ConvTranspose {
    /// The convolution that it is the transpose of.
    opposite: Conv,
    extent: [usize; 2],
}

impl ConvTranspose {
    /// Declares a transposed convolution from `inputs` channels to `outputs`.
    ///
    /// `extent` is the height and width of its result, which a stride alone leaves open.
    pub fn new(
        variables: &mut Variables,
        name: &str,
        [inputs, outputs]: [usize; 2],
        filter: Filter,
        extent: [usize; 2],
        init: Init,
    ) -> Self {
        Self { opposite: Conv::new(variables, name, [outputs, inputs], filter, init), extent }
    }

    /// Traces the layer.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        let Conv { weights, filter } = self.opposite;
        x.convolve_transposed(x.trace().variable(weights), filter, self.extent)
    }
}

/// Batch normalisation of each channel.
#[derive(Clone, Copy, Debug)]
pub struct BatchNorm {
    affine: [Variable; 2],
    running: [Variable; 2],
}

impl BatchNorm {
    const MOMENTUM: f64 = 0.1;
    const EPSILON: f64 = 1e-5;

    /// Declares the layer. `scale` is where its learned scale starts.
    pub fn new(variables: &mut Variables, name: &str, channels: usize, scale: Init) -> Self {
        let mut vector = |part, role, init| {
            variables.declare(format!("{name}.{part}"), Shape::vector(channels), role, init)
        };
        let (zero, one) = (Init::Constant(0.0), Init::Constant(1.0));
        Self {
            affine: [vector("weight", Role::Vector, scale), vector("bias", Role::Vector, zero)],
            running: [
                vector("running_mean", Role::Statistic, zero),
                vector("running_var", Role::Statistic, one),
            ],
        }
    }

    /// Traces the layer.
    pub fn forward<'t>(&self, x: Tensor<'t>, mode: Mode) -> Tensor<'t> {
        let tensors = |pair: [Variable; 2]| pair.map(|variable| x.trace().variable(variable));
        let affine = tensors(self.affine);
        match mode {
            Mode::Training => x.batch_norm(affine, self.running, Self::MOMENTUM, Self::EPSILON),
            Mode::Frozen => x.frozen_batch_norm(affine, tensors(self.running), Self::EPSILON),
        }
    }
}
