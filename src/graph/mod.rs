//! Computations as plain data, traced once and replayed by either executor.
//!
//! A [`Trace`] records what is done to its [`Tensor`]s, adds backward nodes on request, and ends
//! as a [`Graph`] that [`Device::compile`](crate::Device::compile) turns into a program. Every
//! tensor has four axes: batch, height, width and channels.
//!
//! ```
//! use oddroad::Device;
//! use oddroad::graph::{Feed, Init, Role, Trace, Variables};
//! use oddroad::nn::mse;
//!
//! let mut variables = Variables::new();
//! let guess = variables.declare("guess", [1, 1, 1, 2], Role::Vector, Init::Constant(0.0));
//!
//! let trace = Trace::new(&variables);
//! let loss = mse(trace.variable(guess), trace.input([1, 1, 1, 2]));
//! let graph = trace.finish(&loss.gradients(&[guess]))?;
//!
//! let mut program = Device::Cpu.compile(&graph, &variables)?;
//! let gradients = program.run(&[Feed::Floats(&[3.0, -1.0])])?;
//! assert_eq!(gradients[0].as_slice(), Some(&[-3.0, 1.0][..]));
//! # Ok::<(), oddroad::Error>(())
//! ```

mod autograd;
mod geometry;
mod matrix;
mod node;
mod op;
mod passes;
mod precision;
mod shape;
mod smallest;
mod tensor;
mod tokens;
mod trace;
mod update;
mod variables;

use std::sync::Arc;

pub(crate) use geometry::Convolution;
pub use geometry::Filter;
pub(crate) use node::{Chain, Node, Value};
pub use op::{Activation, Loss, Mean};
pub(crate) use op::{Op, Pass, Pointwise, Pooling};
pub(crate) use precision::LossScale;
pub use precision::Precision;
pub use shape::Shape;
pub use smallest::Smallest;
pub use tensor::Tensor;
pub use tokens::MAX_TOKENS;
pub use trace::Trace;
pub use update::AdamSettings;
pub(crate) use update::{AdamSlot, AdamUpdate, RunningMoments, Update};
pub use variables::{Init, Role, Variable, Variables};

use crate::{Error, Result};

/// A tensor that the host supplies at each run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input {
    pub value: Value,
    /// For an input fed as bytes, the numbers that 0 and 255 stand for.
    pub byte_range: Option<[f64; 2]>,
}

/// The data for one input of one run, with channels varying fastest.
#[derive(Clone, Copy, Debug)]
pub enum Feed<'a> {
    /// For [`Trace::input`].
    Floats(&'a [f32]),
    /// For [`Trace::frames`].
    Bytes(&'a [u8]),
}

/// A finished computation with fixed shapes.
///
/// A run evaluates the nodes and only then updates variables, so every node sees the variables as
/// they were when the run began.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) shapes: Vec<Shape>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) variables: Vec<(Variable, Value)>,
    pub(crate) data: Vec<(Value, Arc<[f32]>)>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) updates: Vec<Update>,
    pub(crate) outputs: Vec<Value>,
    precision: Precision,
}

impl Graph {
    /// The floating-point operations in the matrix products of one run; a multiply-add counts as two.
    pub fn flops(&self) -> f64 {
        self.nodes.iter().map(|node| node.flops(self)).sum()
    }

    /// The number of operations in one run, besides the updates.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The variables that the graph reads or updates.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.variables.iter().map(|&(variable, _)| variable)
    }

    pub(crate) fn shape(&self, value: Value) -> Shape {
        self.shapes[value.0]
    }

    pub(crate) fn value_of(&self, variable: Variable) -> Result<Value> {
        let found = self.variables.iter().find(|&&(other, _)| other == variable);
        let missing = || Error::Graph("the variable is not part of this graph".into());
        found.map(|&(_, value)| value).ok_or_else(missing)
    }

    /// The value that holds `variable`, if an array with these dimensions can replace it.
    pub(crate) fn value_to_replace(&self, variable: Variable, with: &[usize]) -> Result<Value> {
        let value = self.value_of(variable)?;
        let shape = self.shape(value);
        if shape.dimensions() != with {
            return Err(Error::Graph(format!("a {shape} variable cannot take a {with:?} array")));
        }
        Ok(value)
    }

    /// The values that must outlast the nodes.
    pub(crate) fn results(&self) -> impl Iterator<Item = Value> {
        self.outputs.iter().copied().chain(self.updates.iter().flat_map(Update::values))
    }

    pub(crate) fn check_feeds(&self, feeds: &[Feed]) -> Result<()> {
        if feeds.len() != self.inputs.len() {
            let (inputs, feeds) = (self.inputs.len(), feeds.len());
            return Err(Error::Graph(format!("{inputs} inputs were given {feeds} feeds")));
        }
        for (index, (input, feed)) in self.inputs.iter().zip(feeds).enumerate() {
            let kind = if input.byte_range.is_some() { "bytes" } else { "floats" };
            let wanted = (self.shape(input.value).size(), kind);
            let given = match feed {
                Feed::Floats(floats) => (floats.len(), "floats"),
                Feed::Bytes(bytes) => (bytes.len(), "bytes"),
            };
            if given != wanted {
                return Err(Error::Graph(format!(
                    "input {index} takes {} {}, not {} {}",
                    wanted.0, wanted.1, given.0, given.1
                )));
            }
        }
        Ok(())
    }
}
