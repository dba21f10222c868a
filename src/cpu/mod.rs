//! The CPU executor: the same graphs on `ndarray`.
//!
//! In `f32` it serves machines without a GPU, and in `f64` it is the reference for every kernel.
//! Work is divided by the shapes alone, so results do not depend on the number of threads.

mod batch_norm;
mod channels;
mod convolution;
mod evaluate;
mod loss;
mod norm;
mod pointwise;
mod pool;
mod real;
mod smallest;
mod tokens;
mod update;

use std::collections::HashMap;
use std::mem::take;
use std::time::Instant;

use evaluate::evaluate;
use ndarray::{Array4, ArrayView4};
use pointwise::combine;
use rayon::prelude::*;
pub use real::Real;

use crate::graph::{Feed, Graph, Update, Value, Variable, Variables};
use crate::{Result, Timing};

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
    bytes: u64,
}

impl<T: Real> Program<T> {
    /// Prepares `graph`, with a copy of the variables that it uses.
    pub fn new(graph: &Graph, variables: &Variables) -> Result<Self> {
        let spent = spent_after_each_node(graph);
        let bytes = most_values(graph, &spent).saturating_mul(size_of::<T>()) as u64;
        crate::memory::require(bytes, "the work")?;
        let values = vec![Vec::new(); graph.shapes.len()];
        let mut program =
            Self { graph: graph.clone(), values, spent, spare: HashMap::new(), bytes };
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
        self.feed(feeds)?;
        (0..self.graph.nodes.len()).for_each(|index| self.run_node(index));
        self.update();
        Ok(self.graph.outputs.iter().map(|&output| self.array(output)).collect())
    }

    /// Runs the graph once and times each part.
    pub fn profile(&mut self, feeds: &[Feed]) -> Result<Vec<Timing>> {
        let graph = self.graph.clone();
        let (mut timings, mut start) = (Vec::new(), Instant::now());
        let mut lap = |name: String, flops, values: Vec<Value>| {
            let seconds = start.elapsed().as_secs_f64();
            let size: usize = values.into_iter().map(|value| graph.shape(value).size()).sum();
            timings.push(Timing { name, seconds, flops, bytes: (size * size_of::<T>()) as u64 });
            start = Instant::now();
        };
        self.feed(feeds)?;
        lap("inputs".into(), 0.0, graph.inputs.iter().map(|input| input.value).collect());
        for (index, node) in graph.nodes.iter().enumerate() {
            self.run_node(index);
            lap(
                node.describe(&graph),
                node.flops(&graph),
                [&node.inputs[..], &node.outputs].concat(),
            );
        }
        self.update();
        lap("updates".into(), 0.0, graph.updates.iter().flat_map(Update::values).collect());
        Ok(timings)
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

    /// The bytes that its tensors take once it has run.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    fn feed(&mut self, feeds: &[Feed]) -> Result<()> {
        self.graph.check_feeds(feeds)?;
        for (input, feed) in self.graph.inputs.iter().zip(feeds) {
            let values = &mut self.values[input.value.0];
            values.resize(self.graph.shape(input.value).size(), T::zero());
            values.par_chunks_mut(CHUNK).enumerate().for_each(|(index, values)| match *feed {
                Feed::Floats(floats) => {
                    combine(values, &floats[index * CHUNK..], |_, x| T::of(x.into()));
                }
                Feed::Bytes(bytes) => {
                    let [low, high] = input.byte_range.expect("the feeds were checked");
                    let (low, step) = (T::of(low), T::of((high - low) / 255.0));
                    combine(values, &bytes[index * CHUNK..], move |_, x| {
                        low + step * T::of(x.into())
                    });
                }
            });
        }
        Ok(())
    }

    fn run_node(&mut self, index: usize) {
        let node = &self.graph.nodes[index];
        let storage = |output: &Value| {
            let (own, size) = (take(&mut self.values[output.0]), self.graph.shape(*output).size());
            let reused = Some(own).filter(|own| !own.is_empty());
            let reused = reused.or_else(|| self.spare.get_mut(&size)?.pop());
            // NaN exposes a kernel that leaves part of its output unwritten.
            reused.unwrap_or_else(|| vec![T::nan(); size])
        };
        let mut outputs: Vec<_> = node.outputs.iter().map(storage).collect();
        let inputs: Vec<_> = node.inputs.iter().map(|x| &self.values[x.0][..]).collect();
        evaluate(&self.graph, node, &inputs, &mut outputs);
        for (output, values) in node.outputs.iter().zip(outputs) {
            self.values[output.0] = values;
        }
        for value in &self.spent[index] {
            let storage = take(&mut self.values[value.0]);
            self.spare.entry(storage.len()).or_default().push(storage);
        }
    }

    fn update(&mut self) {
        for update in &self.graph.updates {
            match update {
                Update::RunningMoments(update) => update::running_moments(update, &mut self.values),
                Update::Adam(update) => update::adam(update, &mut self.values),
            }
        }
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

/// What lasts, and what the nodes take when each reuses any spent storage of its own length.
fn most_values(graph: &Graph, spent: &[Vec<Value>]) -> usize {
    let size = |value: &Value| graph.shape(*value).size();
    let inputs = graph.inputs.iter().map(|it| &it.value);
    let lasting = inputs
        .chain(graph.data.iter().map(|it| &it.0))
        .chain(graph.variables.iter().map(|it| &it.1));
    let (mut total, mut spare) = (lasting.map(size).sum(), Vec::new());
    for (node, spent) in graph.nodes.iter().zip(spent) {
        for length in node.outputs.iter().map(size) {
            match spare.iter().position(|&other| other == length) {
                Some(at) => _ = spare.swap_remove(at),
                None => total += length,
            }
        }
        spare.extend(spent.iter().map(size));
    }
    total
}
