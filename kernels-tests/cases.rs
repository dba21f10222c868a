//! The table of cases. It drives the value tests, the gradient tests and the benchmarks.

use oddroad::graph::{
    Activation, Filter, Graph, Init, Loss, Mean, Role, Shape, Smallest, Tensor, Trace, Variable,
    Variables,
};
use oddroad::nn::{BatchNorm, Conv, ConvSettings, ConvTranspose, Mode, cross_entropy};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const HALVE: Filter = Filter::square(4, 2, 1);
pub const LOPSIDED: Filter = Filter { kernel: [3, 5], stride: [2, 3], padding: [2, 1] };
pub const UNIT: Init = Init::Normal { mean: 0.0, deviation: 1.0 };

/// Odd, thin, non-square and batch-of-one shapes, small enough for finite differences.
pub const SMALL: &[Case] = &[
    case("conv_halving", [2, 8, 8, 8], Layer::Conv(HALVE, 16)),
    case("conv_odd_rgb", [3, 9, 7, 3], Layer::Conv(HALVE, 5)),
    case("conv_grey_single_frame", [1, 6, 11, 1], Layer::Conv(Filter::square(3, 1, 1), 7)),
    case("conv_uneven_phases", [2, 7, 10, 6], Layer::Conv(Filter::square(3, 2, 1), 9)),
    case("conv_lopsided", [2, 5, 13, 5], Layer::Conv(LOPSIDED, 2)),
    case("conv_skipping_pixels", [1, 8, 5, 4], Layer::Conv(Filter::square(1, 3, 0), 3)),
    case("conv_padding_past_kernel", [2, 2, 3, 2], Layer::Conv(Filter::square(2, 1, 3), 3)),
    case("conv_large_kernel", [1, 17, 22, 3], Layer::Conv(Filter::square(11, 4, 5), 6)),
    case("conv_one_row", [2, 1, 19, 3], Layer::Conv(Filter::square(3, 1, 1), 1)),
    case("conv_bottleneck", [5, 4, 3, 26], Layer::Conv(Filter::covering([4, 3]), 10)),
    case("conv_one_value", [1, 1, 1, 1], Layer::Conv(Filter::square(1, 1, 0), 1)),
    case("conv_wide_uneven_phases", [1, 6, 5, 17], Layer::Conv(Filter::square(3, 2, 1), 3)),
    case("deconv_doubling", [2, 3, 4, 6], Layer::Deconv(HALVE, 3, [6, 8])),
    case("deconv_to_odd_size", [1, 4, 2, 5], Layer::Deconv(HALVE, 7, [9, 5])),
    case("deconv_lopsided", [2, 4, 4, 3], Layer::Deconv(LOPSIDED, 1, [5, 13])),
    case("deconv_from_vector", [3, 1, 1, 10], Layer::Deconv(Filter::covering([2, 4]), 9, [2, 4])),
    case("batch_norm", [3, 5, 7, 6], Layer::BatchNorm(Mode::Training)),
    case("batch_norm_grey_single_frame", [1, 1, 3, 1], Layer::BatchNorm(Mode::Training)),
    case("batch_norm_wide", [5, 1, 1, 131], Layer::BatchNorm(Mode::Training)),
    case("batch_norm_ragged", [2, 23, 19, 37], Layer::BatchNorm(Mode::Training)),
    case("batch_norm_in_blocks", [3, 41, 37, 5], Layer::BatchNorm(Mode::Training)),
    case("batch_norm_frozen", [2, 3, 5, 7], Layer::BatchNorm(Mode::Frozen)),
    case("relu", [2, 3, 5, 7], Layer::Activation(Activation::Relu)),
    case("leaky_relu", [1, 13, 11, 9], Layer::Activation(Activation::LeakyRelu(0.2))),
    case("tanh", [2, 3, 5, 3], Layer::Activation(Activation::Tanh)),
    case("sigmoid", [1, 1, 7, 1], Layer::Activation(Activation::Sigmoid)),
    case("exp", [1, 2, 3, 5], Layer::Activation(Activation::Exp)),
    case("bias", [3, 4, 5, 7], Layer::Bias([1, 1, 1, 7])),
    case("bias_of_a_frame", [5, 3, 2, 3], Layer::Bias([1, 3, 2, 3])),
    case("gains", [2, 3, 4, 7], Layer::Gains),
    case("max_pool_odd", [1, 7, 5, 3], Layer::MaxPool(Filter::square(2, 2, 0))),
    case("max_pool_overlapping", [2, 7, 8, 5], Layer::MaxPool(Filter::square(3, 2, 1))),
    case("max_unpool", [2, 3, 4, 3], Layer::MaxUnpool(Filter::square(2, 2, 0), [7, 9])),
    case("max_unpool_lopsided", [1, 4, 4, 6], Layer::MaxUnpool(LOPSIDED, [5, 13])),
    case("weighted_sum", [3, 2, 5, 5], Layer::WeightedSum),
    case("product", [2, 3, 2, 5], Layer::Product),
    case("residual_block", [2, 5, 6, 7], Layer::Residual(Mode::Training)),
    case("residual_block_frozen", [2, 5, 6, 7], Layer::Residual(Mode::Frozen)),
    case("l1", [2, 5, 7, 3], Layer::Loss(Loss::Absolute, Mean::OfBatch)),
    case("l1_of_each_frame", [3, 97, 95, 1], Layer::Loss(Loss::Absolute, Mean::OfEachFrame)),
    case("mse", [1, 33, 35, 5], Layer::Loss(Loss::Square, Mean::OfBatch)),
    case("mse_of_each_frame", [7, 1, 1, 10], Layer::Loss(Loss::Square, Mean::OfEachFrame)),
    case("binary_cross_entropy", [9, 1, 1, 1], Layer::Loss(Loss::Logistic, Mean::OfBatch)),
    case("cross_entropy", [6, 1, 2, 7], Layer::CrossEntropy),
];

/// Operations that have no gradient.
pub const FORWARD: &[Case] = &[
    case("gelu", [2, 3, 5, 7], Layer::Forward(|[x, ..]| (3.0 * x).activate(Activation::Gelu))),
    case(
        "gelu_tanh",
        [2, 3, 5, 7],
        Layer::Forward(|[x, ..]| (6.0 * x).activate(Activation::GeluTanh)),
    ),
    case("log", [2, 3, 5, 7], Layer::Forward(|[x, ..]| (x * x).activate(Activation::Log))),
    case("root", [2, 3, 5, 7], Layer::Forward(|[x, ..]| x.activate(Activation::Root))),
    case("standardize", [2, 3, 5, 7], Layer::Forward(|[x, y, _]| x.standardize(0.01) + y)),
    case("standardize_in_blocks", [2, 1, 1, 17_001], Layer::Forward(|[x, ..]| x.standardize(0.0))),
    case("unit_length", [3, 1, 2, 130], Layer::Forward(|[x, ..]| x.unit_length())),
    case("mean_of_pixels", [3, 51, 47, 6], Layer::Forward(|[x, ..]| x.mean_of_pixels())),
    case("join", [2, 1, 3, 5], Layer::Forward(|[x, y, _]| x.join(y.mean_of_channels()))),
    case("shift_in", [3, 7, 5, 6], Layer::Forward(|[x, ..]| x.shift_pixels(2, [1, 39]))),
    case("shift_out", [3, 1, 36, 6], Layer::Forward(|[x, ..]| x.shift_pixels(-1, [7, 5]))),
    case("attention", [3, 7, 10, 24], Layer::Forward(|[q, k, v]| q.attend(k, v, 3))),
    case("attention_one_token", [2, 1, 1, 4], Layer::Forward(|[q, k, v]| q.attend(k, v, 1))),
    case("attention_wide", [1, 1, 167, 128], Layer::Forward(|[q, k, v]| q.attend(k, v, 2))),
    case("attention_sharp", [1, 3, 7, 8], Layer::Forward(|[q, k, v]| (30.0 * q).attend(k, v, 2))),
    case(
        "smallest_of_pixels",
        [3, 4, 5, 23],
        Layer::Forward(|[x, y, _]| smallest([x, y], [3, 4, 5, 6])),
    ),
    case(
        "smallest_of_frames",
        [3, 40, 31, 3],
        Layer::Forward(|[x, y, _]| smallest([x, y], [3, 1, 1, 33])),
    ),
    case(
        "smallest_in_stretches",
        [2, 130, 131, 2],
        Layer::Forward(|[x, y, _]| smallest([x, y], [2, 1, 1, 5])),
    ),
    case(
        "smallest_among_equals",
        [2, 9, 7, 5],
        Layer::Forward(|[x, ..]| smallest([x.activate(Activation::Relu); 2], [2, 1, 1, 64])),
    ),
];

/// The values, and after them the indices.
fn smallest<'t>(candidates: [Tensor<'t>; 2], kept: [usize; 4]) -> Tensor<'t> {
    let found = candidates
        .into_iter()
        .fold(Smallest::new(candidates[0].trace(), kept.into()), Smallest::search);
    found.values.join(1e-3 * found.indices)
}

/// GANomaly's layers at 32x32, batch 64.
pub const FULL_SIZE: &[Case] = &[
    case("conv_3_to_64", [64, 32, 32, 3], Layer::Conv(HALVE, 64)),
    case("conv_64_to_128", [64, 16, 16, 64], Layer::Conv(HALVE, 128)),
    case("conv_128_to_256", [64, 8, 8, 128], Layer::Conv(HALVE, 256)),
    case("conv_256_to_latent", [64, 4, 4, 256], Layer::Conv(Filter::covering([4, 4]), 100)),
    case("conv_256_to_logit", [64, 4, 4, 256], Layer::Conv(Filter::covering([4, 4]), 1)),
    case("batch_norm_64", [64, 16, 16, 64], Layer::BatchNorm(Mode::Training)),
    case("leaky_relu_64", [64, 16, 16, 64], Layer::Activation(Activation::LeakyRelu(0.2))),
    case("l1_of_frames", [64, 32, 32, 3], Layer::Loss(Loss::Absolute, Mean::OfBatch)),
];

#[derive(Clone, Copy, Debug)]
pub enum Layer {
    /// With its output channels.
    Conv(Filter, usize),
    /// With its output channels, height and width.
    Deconv(Filter, usize, [usize; 2]),
    BatchNorm(Mode),
    Activation(Activation),
    /// With the bias's shape.
    Bias([usize; 4]),
    Gains,
    MaxPool(Filter),
    /// With its output's height and width.
    MaxUnpool(Filter, [usize; 2]),
    WeightedSum,
    Product,
    /// Two convolutions, with every kind of epilogue between them and their gradients.
    Residual(Mode),
    Loss(Loss, Mean),
    CrossEntropy,
    /// Of three operands with the input's shape.
    Forward(for<'t> fn([Tensor<'t>; 3]) -> Tensor<'t>),
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub name: &'static str,
    pub input: [usize; 4],
    pub layer: Layer,
}

pub const fn case(name: &'static str, input: [usize; 4], layer: Layer) -> Case {
    Case { name, input, layer }
}

/// A case, traced on seeded random operands.
pub struct Traced {
    pub variables: Variables,
    /// Returns the layer's output, `mean(output * probe)`, and the gradient of that mean for each
    /// of `variables.parameters("")`.
    pub graph: Graph,
}

type Forward = Box<dyn for<'t> Fn(Tensor<'t>) -> Tensor<'t>>;

impl Case {
    pub fn trace(&self) -> Traced {
        self.trace_with(|output| output)
    }

    /// With each output reduced to one number, so that reading it back costs nothing.
    pub fn trace_for_timing(&self) -> Traced {
        self.trace_with(|output| output.loss(Loss::Product, output, Mean::OfBatch))
    }

    fn trace_with(&self, finish: impl for<'t> Fn(Tensor<'t>) -> Tensor<'t>) -> Traced {
        let mut variables = Variables::new();
        let x = variables.declare("x", self.input, Role::Filter, UNIT);
        let forward = self.declare_layer(&mut variables);
        let output = forward(Trace::new(&variables).variable(x)).shape();
        let probe = variables.declare("probe", output, Role::Statistic, UNIT);
        randomize(&mut variables);

        let trace = Trace::new(&variables);
        let y = forward(trace.variable(x));
        let objective = y.loss(Loss::Product, trace.variable(probe), Mean::OfBatch);
        let outputs = match self.layer {
            Layer::Forward(_) => vec![y],
            _ => [vec![y, objective], objective.gradients(&variables.parameters(""))].concat(),
        };
        let outputs: Vec<_> = outputs.into_iter().map(finish).collect();
        let graph = trace.finish(&outputs).expect(self.name);
        Traced { variables, graph }
    }

    fn declare_layer(&self, variables: &mut Variables) -> Forward {
        let inputs = Shape::from(self.input).channels;
        let mut other = |role| variables.declare("other", self.input, role, UNIT);
        match self.layer {
            Layer::Conv(filter, outputs) => {
                let layer = Conv::new(variables, "layer", unbiased([inputs, outputs], filter));
                Box::new(move |x| layer.forward(x))
            }
            Layer::Deconv(filter, outputs, extent) => {
                let settings = unbiased([inputs, outputs], filter);
                let layer = ConvTranspose::new(variables, "layer", settings, extent);
                Box::new(move |x| layer.forward(x))
            }
            Layer::BatchNorm(mode) => {
                let layer = BatchNorm::new(variables, "layer", inputs, UNIT);
                Box::new(move |x| layer.forward(x, mode))
            }
            Layer::Activation(activation) => Box::new(move |x| x.activate(activation)),
            Layer::Bias(shape) => {
                let bias = variables.declare("other", shape, Role::Filter, UNIT);
                Box::new(move |x| x.add_bias(x.trace().variable(bias)))
            }
            Layer::Gains => {
                let gains = variables.declare("other", Shape::vector(inputs), Role::Vector, UNIT);
                Box::new(move |x| x.multiply_channels(x.trace().variable(gains)))
            }
            Layer::Forward(function) => {
                let [y, z] = [other(Role::Filter), other(Role::Filter)];
                Box::new(move |x| function([x, x.trace().variable(y), x.trace().variable(z)]))
            }
            Layer::MaxPool(windows) => Box::new(move |x| x.max_pool(windows)),
            Layer::MaxUnpool(windows, [height, width]) => {
                let shape = Shape { height, width, ..self.input.into() };
                let guide = variables.declare("other", shape, Role::Statistic, UNIT);
                Box::new(move |x| x.max_unpool(x.trace().variable(guide), windows))
            }
            Layer::WeightedSum => {
                let other = other(Role::Filter);
                Box::new(move |x| -1.5 * x + x.trace().variable(other) + x)
            }
            Layer::Product => {
                let other = other(Role::Filter);
                Box::new(move |x| x * x.trace().variable(other) * x)
            }
            Layer::Residual(mode) => {
                let same = ConvSettings::new([inputs; 2], Filter::square(3, 1, 1));
                let first = Conv::new(variables, "first", same);
                let second = Conv::new(variables, "second", ConvSettings { bias: false, ..same });
                let norm = BatchNorm::new(variables, "norm", inputs, UNIT);
                Box::new(move |x| {
                    let hidden = 3.0 * first.forward(x).activate(Activation::Sigmoid);
                    (norm.forward(second.forward(hidden), mode) + x).activate(Activation::Tanh)
                })
            }
            Layer::Loss(loss, mean) => {
                let target =
                    other(if loss == Loss::Logistic { Role::Statistic } else { Role::Filter });
                Box::new(move |x| x.loss(loss, x.trace().variable(target), mean))
            }
            Layer::CrossEntropy => {
                let target = other(Role::Filter);
                Box::new(move |x| cross_entropy(x, x.trace().variable(target)))
            }
        }
    }
}

pub fn unbiased(channels: [usize; 2], filter: Filter) -> ConvSettings {
    ConvSettings { channels, filter, bias: false, init: Some(UNIT) }
}

/// Draws every variable. Those that would start constant get uneven positive values, since a
/// shift of zero or a variance of one hides mistakes.
pub fn randomize(variables: &mut Variables) {
    let all: Vec<Variable> = variables.all().collect();
    variables.draw(&all, &mut ChaCha8Rng::seed_from_u64(1));
    for (number, &variable) in all.iter().enumerate() {
        if ["bias", "mean", "var"].iter().any(|part| variables.name(variable).ends_with(part)) {
            for (channel, value) in variables.values_mut(variable).iter_mut().enumerate() {
                *value = 0.25 + ((3 * channel + number) % 7) as f32 / 4.0;
            }
        }
    }
}
