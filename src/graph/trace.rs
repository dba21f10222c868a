//! Records operations into a graph.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Graph, Input, Node, Op, Shape, Tensor, Value, Variable, Variables};
use crate::{Error, Result};

/// A graph being recorded.
///
/// Operations on its tensors return tensors, not results, so that a model reads like its formulas.
/// The first mistake is kept, and [`finish`](Self::finish) reports it.
pub struct Trace<'v> {
    variables: &'v Variables,
    pub(super) graph: RefCell<Graph>,
    /// For each node, which of its inputs a gradient may flow to.
    pub(super) tracked: RefCell<Vec<Vec<bool>>>,
    mistake: RefCell<Option<String>>,
}

impl<'v> Trace<'v> {
    /// Starts a graph that may use these variables.
    pub fn new(variables: &'v Variables) -> Self {
        Self {
            variables,
            graph: RefCell::default(),
            tracked: RefCell::default(),
            mistake: RefCell::default(),
        }
    }

    /// Adds an input that is fed as floats.
    pub fn input(&self, shape: impl Into<Shape>) -> Tensor<'_> {
        self.add_input(shape.into(), None)
    }

    /// Adds an input that is fed as bytes, with 0 standing for `low` and 255 for `high`.
    pub fn frames(&self, shape: impl Into<Shape>, [low, high]: [f64; 2]) -> Tensor<'_> {
        self.add_input(shape.into(), Some([low, high]))
    }

    /// The value of a variable at the start of each run.
    pub fn variable(&self, variable: Variable) -> Tensor<'_> {
        let known = self.graph.borrow().value_of(variable);
        let value = known.unwrap_or_else(|_| {
            let value = self.add_value(self.variables.shape(variable));
            self.graph.borrow_mut().variables.push((variable, value));
            value
        });
        Tensor::new(self, value)
    }

    /// A tensor with the same value throughout.
    pub fn constant(&self, shape: impl Into<Shape>, value: f64) -> Tensor<'_> {
        let shape = shape.into();
        self.require_finite(value);
        self.data(shape, std::iter::repeat_n(value as f32, shape.size()))
    }

    /// A tensor of given values, with channels varying fastest.
    pub fn data(
        &self,
        shape: impl Into<Shape>,
        values: impl IntoIterator<Item = f32>,
    ) -> Tensor<'_> {
        let (shape, values): (_, Arc<[f32]>) = (shape.into(), values.into_iter().collect());
        self.require(values.len() == shape.size(), || {
            format!("{} values cannot fill a {shape} tensor", values.len())
        });
        let value = self.add_value(shape);
        self.graph.borrow_mut().data.push((value, values));
        Tensor::new(self, value)
    }

    /// Ends the recording. Each run of the graph returns `outputs`, in this order.
    pub fn finish(&self, outputs: &[Tensor]) -> Result<Graph> {
        let outputs = self.values_of(outputs);
        if let Some(mistake) = self.mistake.borrow().clone() {
            return Err(Error::Graph(mistake));
        }
        let mut graph = Graph { outputs, ..self.graph.borrow().clone() };
        graph.prune();
        Ok(graph)
    }

    pub(super) fn require(&self, holds: bool, mistake: impl FnOnce() -> String) {
        if !holds {
            self.mistake.borrow_mut().get_or_insert_with(mistake);
        }
    }

    pub(super) fn require_finite(&self, constant: f64) {
        let finite = (constant as f32).is_finite();
        self.require(finite, || format!("the constant {constant} is not finite"));
    }

    pub(super) fn apply(&self, op: Op, inputs: &[Tensor], shape: Shape) -> Tensor<'_> {
        let [output] = self.apply_many(op, inputs, [shape]);
        output
    }

    pub(super) fn apply_many<const N: usize>(
        &self,
        op: Op,
        inputs: &[Tensor],
        shapes: [Shape; N],
    ) -> [Tensor<'_>; N] {
        let outputs = shapes.map(|shape| self.add_value(shape));
        let node = Node {
            op,
            epilogue: Vec::new(),
            inputs: self.values_of(inputs),
            outputs: outputs.to_vec(),
        };
        self.graph.borrow_mut().nodes.push(node);
        self.tracked.borrow_mut().push(inputs.iter().map(|input| input.tracked).collect());
        outputs.map(|value| Tensor::new(self, value))
    }

    pub(super) fn values_of(&self, tensors: &[Tensor]) -> Vec<Value> {
        let ours = |tensor: &&Tensor| std::ptr::addr_eq(tensor.trace, self);
        let values: Vec<_> = tensors.iter().filter(ours).map(|tensor| tensor.value).collect();
        self.require(values.len() == tensors.len(), || "a tensor belongs to another trace".into());
        values
    }

    pub(super) fn has_mistake(&self) -> bool {
        self.mistake.borrow().is_some()
    }

    fn add_input(&self, shape: Shape, byte_range: Option<[f64; 2]>) -> Tensor<'_> {
        let value = self.add_value(shape);
        self.graph.borrow_mut().inputs.push(Input { value, byte_range });
        Tensor::new(self, value)
    }

    fn add_value(&self, shape: Shape) -> Value {
        self.require(shape.size() > 0, || format!("a {shape} tensor is empty"));
        let shapes = &mut self.graph.borrow_mut().shapes;
        shapes.push(shape);
        Value(shapes.len() - 1)
    }
}
