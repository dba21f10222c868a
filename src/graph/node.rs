//! One step of a graph.

use super::{Graph, Op, Pointwise};

/// A tensor of a graph, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(pub usize);

/// One operation, with the tensors that it reads and those that it makes.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    /// What is done to the first output before it is written. Only fusion fills this.
    pub epilogue: Vec<Pointwise>,
    /// The operation's own, and then the operands of each step of the epilogue.
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
}

/// Pointwise operations in order, each with its operands.
pub(crate) type Chain<'a, T> = Vec<(Pointwise, &'a [T])>;

impl Node {
    /// Everything pointwise that it does. A pointwise operation is a copy with an epilogue.
    pub fn pointwise(&self) -> impl Iterator<Item = Pointwise> {
        let own = if let Op::Pointwise(own) = self.op { Some(own) } else { None };
        own.into_iter().chain(self.epilogue.iter().copied())
    }

    /// Divides whatever stands for its inputs between the operation and what is pointwise.
    pub fn split<'a, T>(&self, inputs: &'a [T]) -> (&'a [T], Chain<'a, T>) {
        let operands: usize = self.pointwise().map(Pointwise::operands).sum();
        let (own, mut rest) = inputs.split_at(inputs.len() - operands);
        let take = |step: Pointwise| {
            (step, rest.split_off(..step.operands()).expect("the operands were counted"))
        };
        (own, self.pointwise().map(take).collect())
    }

    /// The floating-point operations of its matrix products; a multiply-add counts as two.
    pub fn flops(&self, graph: &Graph) -> f64 {
        let shape = graph.shape(self.outputs[0]);
        match self.op {
            Op::Convolve(convolution, _) => convolution.flops(),
            Op::Attention(_) => 4.0 * shape.size() as f64 * shape.frame_pixels() as f64,
            _ => 0.0,
        }
    }

    /// The node's operation and shapes, for a profile or an error.
    pub fn describe(&self, graph: &Graph) -> String {
        let shapes = match self.op {
            Op::Convolve(it, _) => format!("{} to {}", it.input, it.output),
            Op::CountNonFinite => format!("in {} gradients", self.inputs.len()),
            Op::LossGradient(_) => graph.shape(self.outputs[0]).to_string(),
            _ => graph.shape(self.inputs[0]).to_string(),
        };
        let epilogue: String = self.epilogue.iter().flat_map(|it| [" + ", it.name()]).collect();
        format!("{} {shapes}{epilogue}", self.op.name())
    }
}
