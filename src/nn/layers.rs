//! Layers with variables. Each takes a name, and names its variables as PyTorch would.

use crate::graph::{Filter, Init, Role, Shape, Tensor, Variable, Variables};

/// Which statistics BatchNorm uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The batch's statistics, which also update the running ones.
    Training,
    /// The running ones, so that a frame's result does not depend on its batch.
    Frozen,
}

/// What a convolution or its transpose is made of.
#[derive(Clone, Copy, Debug)]
pub struct ConvSettings {
    /// The channels that go in, and those that come out.
    pub channels: [usize; 2],
    /// How the kernel moves.
    pub filter: Filter,
    /// Whether each output channel has a bias.
    pub bias: bool,
    /// Where the weights and bias start. Without it they start as in PyTorch.
    pub init: Option<Init>,
}

impl ConvSettings {
    /// PyTorch's defaults: a bias, and uniform starting values.
    pub const fn new(channels: [usize; 2], filter: Filter) -> Self {
        Self { channels, filter, bias: true, init: None }
    }

    /// Declares weights with `first` and `last` channels on those axes, and the bias.
    fn declare(self, variables: &mut Variables, name: &str, [first, last]: [usize; 2]) -> Conv {
        let Self { channels: [_, outputs], filter, bias, init } = self;
        let shape = Shape::from([first, filter.kernel[0], filter.kernel[1], last]);
        let init = init.unwrap_or(Init::Uniform((shape.frame_size() as f32).sqrt().recip()));
        let mut declare =
            |part, shape, role| variables.declare(format!("{name}.{part}"), shape, role, init);
        let weights = declare("weight", shape, Role::Filter);
        let bias = bias.then(|| declare("bias", Shape::vector(outputs), Role::Vector));
        Conv { weights, bias, filter }
    }
}

/// A convolution.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    weights: Variable,
    bias: Option<Variable>,
    filter: Filter,
}

impl Conv {
    /// Declares the layer.
    pub fn new(variables: &mut Variables, name: &str, settings: ConvSettings) -> Self {
        let [inputs, outputs] = settings.channels;
        settings.declare(variables, name, [outputs, inputs])
    }

    /// Traces the layer.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        self.biased(x.convolve(x.trace().variable(self.weights), self.filter))
    }

    fn biased<'t>(&self, y: Tensor<'t>) -> Tensor<'t> {
        self.bias.map_or(y, |bias| y.add_bias(y.trace().variable(bias)))
    }
}

/// A transposed convolution.
#[derive(Clone, Copy, Debug)]
pub struct ConvTranspose {
    parts: Conv,
    extent: [usize; 2],
}

impl ConvTranspose {
    /// Declares the layer. `extent` is its result's height and width, which a stride leaves open.
    pub fn new(
        variables: &mut Variables,
        name: &str,
        settings: ConvSettings,
        extent: [usize; 2],
    ) -> Self {
        Self { parts: settings.declare(variables, name, settings.channels), extent }
    }

    /// Traces the layer.
    pub fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        let weights = x.trace().variable(self.parts.weights);
        self.parts.biased(x.convolve_transposed(weights, self.parts.filter, self.extent))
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
