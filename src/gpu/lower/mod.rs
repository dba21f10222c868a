//! Turns a graph into dispatches. Each family of kernels has a file.

mod adam;
mod batch_norm;
mod ceiling;
mod convolution;
mod elementwise;
mod epilogue;
mod gemm;
mod kernel;
mod loss;
mod pool;
mod reduce;
mod summary;
mod tokens;

use std::ops::Range;

pub(super) use ceiling::arithmetic;
use epilogue::Epilogue;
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
    let mut lowering = Lowering::new(graph, target);
    lowering.place_lasting_values()?;
    let uploads = graph.inputs.iter().map(|input| lowering.input(input)).collect::<Result<_>>()?;
    graph.nodes.iter().try_for_each(|node| lowering.node(node))?;
    lowering.running_moments()?;
    for update in &graph.updates {
        if let Update::Adam(update) = update {
            lowering.adam(update)?;
        }
    }
    lowering.finish(uploads)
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

impl<'a> Lowering<'a> {
    fn new(graph: &'a Graph, target: &'a Target) -> Self {
        let values = vec![None; graph.shapes.len()];
        Self { graph, target, buffers: vec![], values, packs: vec![], dispatches: vec![] }
    }

    fn finish(mut self, uploads: Vec<View>) -> Result<Plan> {
        let count = self.buffer(1, Life::Lasting)?;
        let count_submission = Kernel::new("count submission", &[wgsl!("count_submission")]);
        Ok(Plan {
            dispatches: self.dispatches,
            count_submission: count_submission.bind("count", count).dispatch(),
            buffers: self.buffers,
            values: self.values,
            uploads,
            homes: Vec::new(),
            allocations: Vec::new(),
        })
    }

    fn place_lasting_values(&mut self) -> Result<()> {
        let graph = self.graph;
        for update in &graph.updates {
            if let Update::Adam(update) = update {
                self.adam_buffers(update)?;
            }
        }
        self.moment_buffers()?;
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
        let (inputs, chain) = node.split(&node.inputs);
        let (outputs, result) = (&node.outputs[..], node.outputs[0]);
        let (kernel, epilogue) =
            (Kernel::new(node.describe(self.graph), &[]), &self.epilogue(&chain, result));
        match node.op {
            Op::Pointwise(_) => self.copy(kernel, inputs[0], epilogue),
            Op::Sum => self.sum(kernel, inputs[0], result),
            Op::Convolve(convolution, pass) => {
                self.convolve(kernel, convolution, pass, inputs, epilogue)
            }
            Op::Pool(windows, direction) => self.pool(kernel, windows, direction, inputs, epilogue),
            Op::BatchNorm { epsilon } => {
                self.batch_norm(kernel, epsilon, inputs, outputs, epilogue)
            }
            Op::BatchNormGradient { epsilon } => {
                self.batch_norm_gradient(kernel, epsilon, inputs, outputs)
            }
            Op::LogSoftmax => self.log_softmax(kernel, inputs[0], result),
            Op::LogSoftmaxGradient => self.log_softmax_gradient(kernel, inputs, result),
            Op::Loss(loss) => self.loss(kernel, loss, inputs, result),
            Op::LossGradient(loss) => self.loss_gradient(kernel, loss, inputs, epilogue),
            Op::Standardize { centre, epsilon } => {
                self.standardize(kernel, (centre, epsilon), inputs[0], epilogue)
            }
            Op::Attention(heads) => self.attend(kernel, heads, node),
            Op::Shift(by) => self.shift(kernel, by, inputs[0], epilogue),
            Op::Smallest { first } => self.smallest(kernel, first, inputs, outputs),
            Op::CountNonFinite => self.count_non_finite(kernel, inputs, result),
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
        let limit = self.target.buffer_limit().min(LARGEST_BUFFER_BYTES);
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
        if values.iter().any(|value| self.values[value.0].is_some()) {
            return Err(Error::Graph("a variable is updated in two different ways".into()));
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
        self.target.binding_limit() as usize / QUAD_BYTES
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
        let (bytes, limit) = (kernel.largest_binding_bytes(), self.target.binding_limit());
        if units.len() > 1 && (bytes > limit || kernel.flops > self.target.options.submission_flops)
        {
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
