//! Turns a graph into dispatches. Each family of kernels has a file.

mod adam;
mod batch_norm;
mod bias;
mod convolution;
mod elementwise;
mod kernel;
mod loss;
mod nearest;
mod pool;
mod reduce;

use std::ops::Range;

use kernel::Kernel;

use super::layout::{ALIGNMENT, QUAD_BYTES, View, quads};
use super::plan::{Buffer, Life};
use super::shader::wgsl;
use super::{Dispatch, Plan, Target};
use crate::graph::{Graph, Node, Op, Shape, Update, Value};
use crate::{Error, Result};

/// Shaders index quads with `i32`, and bytes with `u32`.
const LARGEST_BUFFER_BYTES: u64 = 1 << 34;

pub(super) fn lower(graph: &Graph, target: &Target) -> Result<Plan> {
    let mut lowering = Lowering {
        graph,
        target,
        buffers: Vec::new(),
        values: vec![None; graph.shapes.len()],
        packs: Vec::new(),
        dispatches: Vec::new(),
    };
    lowering.place_lasting_values()?;
    let uploads = graph.inputs.iter().map(|input| lowering.input(input)).collect::<Result<_>>()?;
    graph.nodes.iter().try_for_each(|node| lowering.node(node))?;
    for update in &graph.updates {
        match update {
            Update::RunningMoments(update) => lowering.running_moments(update)?,
            Update::Adam(update) => lowering.adam(update)?,
        }
    }
    let count = lowering.buffer(1, Life::Lasting)?;
    let count_submission = Kernel::new("count submission", &[wgsl!("count_submission")]);
    Ok(Plan {
        dispatches: lowering.dispatches,
        count_submission: count_submission.bind("count", count).dispatch(),
        buffers: lowering.buffers,
        values: lowering.values,
        uploads,
        homes: Vec::new(),
        allocations: Vec::new(),
    })
}

struct Lowering<'a> {
    graph: &'a Graph,
    target: &'a Target,
    buffers: Vec<Buffer>,
    values: Vec<Option<View>>,
    /// Lists of values that lie side by side, each with the buffer that holds them.
    packs: Vec<(Vec<Value>, View)>,
    dispatches: Vec<Dispatch>,
}

impl Lowering<'_> {
    fn place_lasting_values(&mut self) -> Result<()> {
        let graph = self.graph;
        for update in &graph.updates {
            if let Update::Adam(update) = update {
                self.adam_buffers(update)?;
            }
        }
        let variables = graph.variables.iter().map(|&(_, value)| value);
        for value in variables.chain(graph.data.iter().map(|&(value, _)| value)) {
            self.place(value, Life::Lasting)?;
        }
        Ok(())
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        for &output in &node.outputs {
            self.place_computed(output)?;
        }
        let (inputs, outputs) = (&node.inputs[..], &node.outputs[..]);
        match node.op {
            Op::Fill(value) => self.fill(value, outputs[0]),
            Op::Scale(factor) => self.scale(factor, inputs[0], outputs[0]),
            Op::Add => self.add(inputs, outputs[0]),
            Op::AddBias => self.add_bias(inputs, outputs[0]),
            Op::BiasGradient => self.bias_gradient(inputs[0], outputs[0]),
            Op::Activate(activation) => self.activate(activation, inputs[0], outputs[0]),
            Op::ActivationGradient(activation) => {
                self.activation_gradient(activation, inputs, outputs[0])
            }
            Op::Convolve(convolution, pass) => self.convolve(convolution, pass, inputs, outputs[0]),
            Op::Pool(windows, direction) => self.pool(windows, direction, inputs, outputs[0]),
            Op::Moments => self.moments(inputs[0], outputs),
            Op::Normalize { epsilon, .. } => self.normalize(epsilon, inputs, outputs[0]),
            Op::NormalizeSums { epsilon } => self.normalize_sums(epsilon, inputs, outputs),
            Op::NormalizeGradient { epsilon } => {
                self.normalize_gradient(epsilon, inputs, outputs[0])
            }
            Op::LogSoftmax => self.log_softmax(inputs[0], outputs[0]),
            Op::LogSoftmaxGradient => self.log_softmax_gradient(inputs, outputs[0]),
            Op::Loss(loss) => self.loss(loss, inputs, outputs[0]),
            Op::LossGradient(loss) => self.loss_gradient(loss, inputs, outputs[0]),
            Op::Nearest(neighbours) => self.nearest(neighbours, inputs[0], outputs[0]),
            Op::CountNonFinite => self.count_non_finite(inputs, outputs[0]),
        }
    }

    fn shape(&self, value: Value) -> Shape {
        self.graph.shape(value)
    }

    fn view(&self, value: Value) -> View {
        self.values[value.0].expect("a value is placed before it is used")
    }

    /// Pairs the names of a shader's buffers with these values.
    fn named(&self, names: &[&'static str], values: &[Value]) -> Vec<(&'static str, View)> {
        names.iter().zip(values).map(|(&name, &value)| (name, self.view(value))).collect()
    }

    fn buffer(&mut self, quads: usize, life: Life) -> Result<View> {
        let view = View { buffer: self.buffers.len(), start: 0, quads };
        let limit = self.target.buffer_bytes.min(LARGEST_BUFFER_BYTES);
        if view.bytes() > limit {
            return Err(too_large("a tensor", view.bytes(), "buffer", limit));
        }
        self.buffers.push(Buffer { quads, life });
        Ok(view)
    }

    /// Gives `value` a buffer, unless it has a place already.
    fn place(&mut self, value: Value, life: Life) -> Result<View> {
        if self.values[value.0].is_none() {
            self.values[value.0] = Some(self.buffer(quads(self.shape(value)), life)?);
        }
        Ok(self.view(value))
    }

    fn place_computed(&mut self, value: Value) -> Result<View> {
        let returned = self.graph.outputs.contains(&value);
        self.place(value, if returned { Life::Output } else { Life::Passing })
    }

    /// The one buffer that holds these values side by side, with zeros in the gaps.
    fn pack(&mut self, values: &[Value]) -> Result<View> {
        if let Some((_, view)) = self.packs.iter().find(|(packed, _)| packed == values) {
            return Ok(*view);
        }
        let mut start = 0;
        for &value in values {
            let quads = quads(self.shape(value));
            self.values[value.0] = Some(View { buffer: self.buffers.len(), start, quads });
            start += quads.next_multiple_of(ALIGNMENT);
        }
        let view = self.buffer(start, Life::Lasting)?;
        self.packs.push((values.to_vec(), view));
        Ok(view)
    }

    /// The quads that one binding may hold.
    fn binding_quads(&self) -> usize {
        self.target.binding_bytes as usize / QUAD_BYTES
    }

    fn dispatch(&mut self, kernel: Kernel) -> Result<()> {
        self.dispatch_in_parts(0..1, &|_| kernel.clone())
    }

    /// Dispatches the kernel for these units of work, halving them until each part fits the
    /// adapter's bindings and one submission.
    fn dispatch_in_parts(
        &mut self,
        units: Range<usize>,
        kernel_for: &dyn Fn(Range<usize>) -> Kernel,
    ) -> Result<()> {
        let kernel = kernel_for(units.clone());
        let (bytes, limit) = (kernel.largest_binding_bytes(), self.target.binding_bytes);
        if units.len() > 1 && (bytes > limit || kernel.flops > self.target.submission_flops) {
            let middle = units.start + units.len() / 2;
            self.dispatch_in_parts(units.start..middle, kernel_for)?;
            return self.dispatch_in_parts(middle..units.end, kernel_for);
        }
        if bytes > limit {
            return Err(too_large(&kernel.name, bytes, "binding", limit));
        }
        self.dispatches.push(kernel.dispatch());
        Ok(())
    }
}

fn too_large(what: &str, bytes: u64, unit: &str, limit: u64) -> Error {
    let [needed, limit] = [bytes, limit].map(|bytes| bytes.div_ceil(1 << 20));
    Error::TooLarge(format!("{what} needs {needed} MiB in one {unit}; the GPU allows {limit} MiB"))
}
