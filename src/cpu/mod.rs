//! The CPU executor: the same graphs on `ndarray`.
//!
//! In `f32` it serves machines without a GPU, and in `f64` it is the reference for every kernel.
//! Work is divided by the shapes alone, so results do not depend on the number of threads.

mod batch_norm;
mod channels;
mod convolution;
mod elementwise;
mod loss;
mod nearest;
mod pool;
mod update;

use std::collections::HashMap;

use ndarray::{Array4, ArrayView4};
use num_traits::{Float, NumAssign};

use crate::Result;
use crate::graph::{Feed, Graph, Node, Op, Update, Value, Variable, Variables};

/// The numbers that the CPU executor computes in: `f32` or `f64`.
pub trait Real: Float + NumAssign + faer::traits::RealField + Send + Sync + 'static {
    /// Rounds to this type.
    fn of(value: f64) -> Self;
    /// Widens exactly.
    fn wide(self) -> f64;
}

impl Real for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }

    fn wide(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    fn of(value: f64) -> Self {
        value
    }

    fn wide(self) -> f64 {
        self
    }
}

/// The number of values in one thread's share of a simple loop.
const CHUNK: usize = 1 << 14;

/// A graph with its variables, ready to run on the CPU.
pub struct Program<T> {
    graph: Graph,
    /// The values that are alive, by number.
    values: Vec<Vec<T>>,
    /// For each node, the values that nothing needs after it.
    spent: Vec<Vec<Value>>,
    /// The storage of spent values, by length.
    spare: HashMap<usize, Vec<Vec<T>>>,
}

impl<T: Real> Program<T> {
    /// Prepares `graph`, with a copy of the variables that it uses.
    pub fn new(graph: &Graph, variables: &Variables) -> Result<Self> {
        let mut program = Self {
            graph: graph.clone(),
            values: vec![Vec::new(); graph.shapes.len()],
            spent: spent_after_each_node(graph),
            spare: HashMap::new(),
        };
        for (value, floats) in &graph.data {
            program.values[value.0] = floats.iter().map(|&x| T::of(x.into())).collect();
        }
        for variable in graph.variables() {
            program.write(variable, variables[variable].mapv(|x| T::of(x.into())).view())?;
        }
        Ok(program)
    }

    /// Runs the graph once and returns its outputs.
    pub fn run(&mut self, feeds: &[Feed]) -> Result<Vec<Array4<T>>> {
        self.graph.check_feeds(feeds)?;
        for (input, feed) in self.graph.inputs.iter().zip(feeds) {
            let values = &mut self.values[input.value.0];
            values.resize(self.graph.shape(input.value).size(), T::zero());
            match *feed {
                Feed::Floats(floats) => elementwise::map(floats, values, |x| T::of(x.into())),
                Feed::Bytes(bytes) => {
                    let [low, high] = input.byte_range.expect("the feeds were checked");
                    let (low, step) = (T::of(low), T::of((high - low) / 255.0));
                    elementwise::map(bytes, values, move |byte| low + step * T::of(byte.into()));
                }
            }
        }
        for (node, spent) in self.graph.nodes.iter().zip(&self.spent) {
            for output in &node.outputs {
                if self.values[output.0].is_empty() {
                    let size = self.graph.shape(*output).size();
                    let reused = self.spare.get_mut(&size).and_then(Vec::pop);
                    // NaN exposes a kernel that leaves part of its output unwritten.
                    self.values[output.0] = reused.unwrap_or_else(|| vec![T::nan(); size]);
                }
            }
            let take = |output: &Value| std::mem::take(&mut self.values[output.0]);
            let mut outputs: Vec<_> = node.outputs.iter().map(take).collect();
            let inputs: Vec<_> = node.inputs.iter().map(|x| &self.values[x.0][..]).collect();
            evaluate(&self.graph, node, &inputs, &mut outputs);
            for (output, values) in node.outputs.iter().zip(outputs) {
                self.values[output.0] = values;
            }
            for value in spent {
                let storage = std::mem::take(&mut self.values[value.0]);
                self.spare.entry(storage.len()).or_default().push(storage);
            }
        }
        for update in &self.graph.updates {
            match update {
                Update::RunningMoments(update) => update::running_moments(update, &mut self.values),
                Update::Adam(update) => update::adam(update, &mut self.values),
            }
        }
        Ok(self.graph.outputs.iter().map(|&output| self.array(output)).collect())
    }

    /// The present values of a variable.
    pub fn read(&self, variable: Variable) -> Result<Array4<T>> {
        Ok(self.array(self.graph.value_of(variable)?))
    }

    /// Replaces the values of a variable.
    pub fn write(&mut self, variable: Variable, values: ArrayView4<T>) -> Result<()> {
        let value = self.graph.value_to_replace(variable, values.shape())?;
        self.values[value.0] = values.iter().copied().collect();
        Ok(())
    }

    /// The bytes held in tensors, which reach their peak in the first run.
    pub fn bytes(&self) -> u64 {
        let storage = self.values.iter().chain(self.spare.values().flatten());
        storage.map(|values| size_of_val(&values[..]) as u64).sum()
    }

    fn array(&self, value: Value) -> Array4<T> {
        Array4::from_shape_vec(self.graph.shape(value).dimensions(), self.values[value.0].clone())
            .expect("a value has as many numbers as its shape")
    }
}

fn spent_after_each_node(graph: &Graph) -> Vec<Vec<Value>> {
    let mut last_use = vec![None; graph.shapes.len()];
    for (index, node) in graph.nodes.iter().enumerate() {
        node.outputs.iter().for_each(|output| last_use[output.0] = Some(index));
        node.inputs.iter().for_each(|input| last_use[input.0] = last_use[input.0].and(Some(index)));
    }
    graph.results().for_each(|result| last_use[result.0] = None);
    let mut spent = vec![Vec::new(); graph.nodes.len()];
    for (value, last_use) in last_use.into_iter().enumerate() {
        if let Some(index) = last_use {
            spent[index].push(Value(value));
        }
    }
    spent
}

fn evaluate<T: Real>(graph: &Graph, node: &Node, inputs: &[&[T]], outputs: &mut [Vec<T>]) {
    let channels = graph.shape(node.outputs[0]).channels;
    match (node.op, inputs, outputs) {
        (Op::Fill(value), [], [y]) => y.fill(T::of(value)),
        (Op::Scale(factor), [x], [y]) => elementwise::map(x, y, |x| T::of(factor) * x),
        (Op::Add, [a, b], [y]) => elementwise::zip(a, b, y, |a, b| a + b),
        (Op::AddBias, [x, bias], [y]) => channels::add_bias(x, bias, y),
        (Op::BiasGradient, [dy], [dbias]) => channels::sum(dy, dbias),
        (Op::Activate(activation), [x], [y]) => elementwise::activate(activation, x, y),
        (Op::ActivationGradient(activation), [dy, y], [dx]) => {
            elementwise::activation_gradient(activation, dy, y, dx);
        }
        (Op::Convolve(convolution, pass), [a, b], [c]) => {
            convolution::convolve(&convolution, pass, a, b, c);
        }
        (Op::Pool(windows, direction), [values, guide], [result]) => {
            pool::pool(&windows, direction, values, guide, result);
        }
        (Op::Moments, [x], [mean, variance]) => batch_norm::moments(x, mean, variance),
        (Op::Normalize { epsilon, .. }, [x, mean, variance, scale, shift], [y]) => {
            batch_norm::Norm::new(mean, variance, epsilon).apply(x, scale, shift, y);
        }
        (Op::NormalizeSums { epsilon }, [dy, x, mean, variance], [dscale, dshift]) => {
            batch_norm::Norm::new(mean, variance, epsilon).sums(dy, x, dscale, dshift);
        }
        (
            Op::NormalizeGradient { epsilon },
            [dy, x, mean, variance, scale, dscale, dshift],
            [dx],
        ) => {
            let norm = batch_norm::Norm::new(mean, variance, epsilon);
            norm.gradient(dy, x, scale, [dscale, dshift], dx);
        }
        (Op::LogSoftmax, [x], [y]) => loss::log_softmax(channels, x, y),
        (Op::LogSoftmaxGradient, [dy, y], [dx]) => loss::log_softmax_gradient(channels, dy, y, dx),
        (Op::Loss(loss), [prediction, target], [means]) => {
            loss::mean(loss, prediction, target, means);
        }
        (Op::LossGradient(loss), [dmeans, prediction, target], [dprediction]) => {
            loss::gradient(loss, dmeans, prediction, target, dprediction);
        }
        (Op::Nearest(neighbours), [squares], [means]) => {
            nearest::mean_distance(neighbours, squares, means);
        }
        (Op::CountNonFinite, gradients, [count]) => count[0] = update::count_non_finite(gradients),
        _ => unreachable!("{node:?} has the wrong number of inputs or outputs"),
    }
}
