//! Reverse-mode differentiation: each rule traces the nodes that compute its gradients.

use std::collections::{HashMap, HashSet};

use super::{Node, Op, Pass, Pointwise, Pooling, Shape, Tensor, Value, Variable};

impl<'t> Tensor<'t> {
    /// The gradient of this single number with respect to each of `variables`.
    ///
    /// Only the paths from those variables are followed. A variable that the number does not
    /// depend on gets zeros.
    pub fn gradients(self, variables: &[Variable]) -> Vec<Self> {
        self.scaled_gradients(self.trace.constant(Shape::SCALAR, 1.0), variables)
    }

    /// The gradients, times the single number `scale`.
    pub(super) fn scaled_gradients(self, scale: Self, variables: &[Variable]) -> Vec<Self> {
        let trace = self.trace;
        let sources: Vec<_> = variables.iter().map(|&variable| trace.variable(variable)).collect();
        self.require_shape(Shape::SCALAR, "a tensor to differentiate");
        if trace.has_mistake() {
            return sources;
        }

        let mut gradients = HashMap::new();
        if self.tracked {
            gradients.insert(self.value, scale);
        }
        for (node, wanted) in self.nodes_downstream_of(&sources).into_iter().rev() {
            let Some(&dy) = node.outputs.iter().find_map(|output| gradients.get(output)) else {
                continue;
            };
            let tensors = |values: &[Value]| -> Vec<_> {
                values.iter().map(|&value| Tensor::new(trace, value)).collect()
            };
            // A rule traces the gradients of all its inputs; pruning drops the unwanted ones.
            for (index, dx) in rule(node.op, &tensors(&node.inputs), &tensors(&node.outputs), dy) {
                if wanted[index] {
                    let sum = gradients.entry(node.inputs[index]);
                    sum.and_modify(|sum| *sum = *sum + dx).or_insert(dx);
                }
            }
        }
        let gradient = |source: &Self| match gradients.get(&source.value) {
            Some(&gradient) => gradient,
            None => trace.constant(source.shape(), 0.0),
        };
        sources.iter().map(gradient).collect()
    }

    /// The nodes that depend on `sources`, each with the inputs through which it does.
    fn nodes_downstream_of(self, sources: &[Self]) -> Vec<(Node, Vec<bool>)> {
        let mut reached: HashSet<Value> = sources.iter().map(|source| source.value).collect();
        let (graph, tracked) = (self.trace.graph.borrow(), self.trace.tracked.borrow());
        let mut nodes = Vec::new();
        for (node, tracked) in graph.nodes.iter().zip(tracked.iter()) {
            let inputs = node.inputs.iter().zip(tracked);
            let through: Vec<_> = inputs.map(|(x, &live)| live && reached.contains(x)).collect();
            if through.contains(&true) {
                reached.extend(&node.outputs);
                nodes.push((node.clone(), through));
            }
        }
        nodes
    }
}

/// The gradients of an operation's inputs, by position, given the gradient `dy` of its first output.
fn rule<'t>(
    op: Op,
    inputs: &[Tensor<'t>],
    outputs: &[Tensor<'t>],
    dy: Tensor<'t>,
) -> Vec<(usize, Tensor<'t>)> {
    use Pointwise::{
        Activate, ActivationGradient, Add, AddBias, Multiply, MultiplyChannels, Normalize, Scale,
    };
    let (trace, y) = (dy.trace, outputs[0]);
    let summed_like = |terms, bias: Tensor| trace.apply(Op::Sum, &[terms], bias.shape());
    match (op, inputs) {
        (Op::Pointwise(Scale(factor)), _) => vec![(0, factor * dy)],
        (Op::Pointwise(Add), _) => vec![(0, dy), (1, dy)],
        (Op::Pointwise(Multiply), &[a, b]) => vec![(0, dy * b), (1, dy * a)],
        (Op::Pointwise(AddBias), &[_, bias]) => vec![(1, summed_like(dy, bias)), (0, dy)],
        (Op::Pointwise(MultiplyChannels), &[x, gains]) => {
            vec![(1, summed_like(dy * x, gains)), (0, dy.multiply_channels(gains))]
        }
        (Op::Pointwise(Activate(activation)), _) if activation.has_gradient() => {
            vec![(0, dy.pointwise(ActivationGradient(activation), &[y]))]
        }
        (Op::Pointwise(Normalize { epsilon }), &[x, mean, variance, scale, shift]) => {
            let [zero, one] = [0.0, 1.0].map(|value| trace.constant(scale.shape(), value));
            let normalised = x.frozen_batch_norm([one, zero], [mean, variance], epsilon);
            let dx = dy.frozen_batch_norm([scale, zero], [zero, variance], epsilon);
            vec![(0, dx), (3, summed_like(dy * normalised, scale)), (4, summed_like(dy, shift))]
        }
        (Op::Pool(windows, Pooling::Gather), &[_, guide]) => {
            vec![(0, dy.pool(windows, Pooling::Scatter, guide))]
        }
        (Op::Pool(windows, Pooling::Scatter), &[_, guide]) => {
            vec![(0, dy.pool(windows, Pooling::Gather, guide))]
        }
        (Op::Convolve(convolution, Pass::Forward), &[x, weights]) => vec![
            (1, dy.pass(convolution, Pass::WeightGradient, x)),
            (0, dy.pass(convolution, Pass::InputGradient, weights)),
        ],
        (Op::Convolve(convolution, Pass::InputGradient), &[x, weights]) => vec![
            (1, x.pass(convolution, Pass::WeightGradient, dy)),
            (0, dy.pass(convolution, Pass::Forward, weights)),
        ],
        (Op::BatchNorm { epsilon }, &[x, scale, shift]) => {
            let (op, shapes) =
                (Op::BatchNormGradient { epsilon }, [x, scale, shift].map(Tensor::shape));
            trace
                .apply_many(op, &[dy, x, outputs[1], scale], shapes)
                .into_iter()
                .enumerate()
                .collect()
        }
        (Op::LogSoftmax, _) => vec![(0, trace.apply(Op::LogSoftmaxGradient, &[dy, y], y.shape()))],
        // Every loss whose target takes a gradient is symmetric in its two inputs.
        (Op::Loss(loss), &[prediction, target]) => vec![
            (0, trace.apply(Op::LossGradient(loss), &[dy, prediction, target], target.shape())),
            (1, trace.apply(Op::LossGradient(loss), &[dy, target, prediction], target.shape())),
        ],
        _ => {
            trace.require(false, || format!("{op:?} has no gradient"));
            Vec::new()
        }
    }
}
