//! The pointwise operations that a kernel applies to its result before writing it.

use std::ops::Range;

use super::{Kernel, Lowering};
use crate::gpu::layout::View;
use crate::gpu::shader::{Constant, wgsl};
use crate::graph::{Activation, Chain, Pointwise, Shape, Value};

/// A kernel's result, and what is done to it on the way there.
pub(super) struct Epilogue {
    pub result: View,
    pub shape: Shape,
    steps: Vec<(Pointwise, Vec<View>)>,
}

impl Lowering<'_> {
    pub(super) fn epilogue(&self, chain: &Chain<Value>, result: Value) -> Epilogue {
        let views = |operands: &[Value]| operands.iter().map(|&it| self.view(it)).collect();
        let steps = chain.iter().map(|&(step, operands)| (step, views(operands))).collect();
        Epilogue { result: self.view(result), shape: self.shape(result), steps }
    }
}

impl Epilogue {
    /// Defines `EPILOGUE` to change nothing, for a kernel whose results are not yet final.
    pub fn postponed(kernel: Kernel) -> Kernel {
        kernel.constant("EPILOGUE", Constant::Chain(Vec::new()))
    }

    /// Defines `EPILOGUE` for a kernel that writes these quads of the result.
    pub fn attach(&self, mut kernel: Kernel, quads: Range<usize>) -> Kernel {
        let mut calls = Vec::new();
        for (step, operands) in &self.steps {
            let (function, file) = function_of(*step);
            calls.push(function);
            kernel = with_operands(kernel.file(file), *step, operands, quads.clone());
        }
        kernel
            .constant("RESULT_CHANNELS", self.shape.channels)
            .constant("EPILOGUE", Constant::Chain(calls))
    }
}

fn function_of(step: Pointwise) -> (&'static str, &'static str) {
    match step {
        Pointwise::Scale(_) => ("scale_by_factor", wgsl!("pointwise/scale")),
        Pointwise::Add => ("add", wgsl!("pointwise/add")),
        Pointwise::Multiply => ("multiply", wgsl!("pointwise/multiply")),
        Pointwise::AddBias => ("add_bias", wgsl!("pointwise/add_bias")),
        Pointwise::MultiplyChannels => ("multiply_channels", wgsl!("pointwise/multiply_channels")),
        Pointwise::Normalize { .. } => ("normalize_frozen", wgsl!("pointwise/normalize")),
        Pointwise::Activate(_) => ("activate", wgsl!("pointwise/activate")),
        Pointwise::ActivationGradient(_) => {
            ("activation_gradient", wgsl!("pointwise/activation_gradient"))
        }
    }
}

fn with_operands(
    kernel: Kernel,
    step: Pointwise,
    operands: &[View],
    quads: Range<usize>,
) -> Kernel {
    match step {
        Pointwise::Scale(factor) => kernel.constant("FACTOR", factor),
        Pointwise::Add => kernel.bind_window("addend", operands[0], quads),
        Pointwise::Multiply => kernel.bind_window("multiplier", operands[0], quads),
        Pointwise::AddBias => {
            kernel.constant("BIAS_QUADS", operands[0].quads).bind("bias", operands[0])
        }
        Pointwise::MultiplyChannels => kernel.bind("gains", operands[0]),
        Pointwise::Normalize { epsilon } => {
            let names = ["frozen_mean", "frozen_variance", "frozen_scale", "frozen_shift"];
            let vectors: Vec<_> = names.into_iter().zip(operands.iter().copied()).collect();
            kernel.constant("FROZEN_EPSILON", epsilon).bind_all(&vectors)
        }
        Pointwise::Activate(activation) => with_activation(kernel, "ACTIVATION", activation),
        Pointwise::ActivationGradient(activation) => with_activation(
            kernel,
            "DERIVATIVE",
            activation,
        )
        .bind_window("activated", operands[0], quads),
    }
}

/// The numbers are those in `common.wgsl`.
fn with_activation(kernel: Kernel, name: &str, activation: Activation) -> Kernel {
    let (case, slope) = match activation {
        Activation::Relu => (0, 0.0),
        Activation::LeakyRelu(slope) => (1, slope),
        Activation::Tanh => (2, 0.0),
        Activation::Sigmoid => (3, 0.0),
        Activation::Exp => (4, 0.0),
        Activation::Gelu => (5, 0.0),
        Activation::Root => (6, 0.0),
        Activation::GeluTanh => (7, 0.0),
        Activation::Log => (8, 0.0),
    };
    kernel.constant(name, case).constant(format!("{name}_SLOPE"), slope)
}
