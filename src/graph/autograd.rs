//! Reverse-mode differentiation: each rule traces the nodes that compute its gradients.

use std::collections::{HashMap, HashSet};

use super::{Node, Op, Pass, Pooling, Shape, Tensor, Value, Variable};

impl<'t> Tensor<'t> {
    /// The gradient of this single number with respect to each of `variables`.
    ///
    /// Only the paths from those variables are followed. A variable that the number does not
    /// depend on gets zeros.
    pub fn gradients(self, variables: &[Variable]) -> Vec<Self> {
        let trace = self.trace;
        let sources: Vec<_> = variables.iter().map(|&variable| trace.variable(variable)).collect();
        self.require_shape(Shape::SCALAR, "a tensor to differentiate");
        if trace.has_mistake() {
            return sources;
        }

        let mut gradients = HashMap::new();
        if self.tracked {
            gradients.insert(self.value, trace.constant(Shape::SCALAR, 1.0));
        }
        for (node, wanted) in self.nodes_downstream_of(&sources).into_iter().rev() {
            let Some(&dy) = node.outputs.iter().find_map(|output| gradients.get(output)) else {
                continue;
            };
            let inputs: Vec<_> = node.inputs.iter().map(|&x| Tensor::new(trace, x)).collect();
            let output = Tensor::new(trace, node.outputs[0]);
            // A rule traces the gradients of all its inputs; pruning drops the unwanted ones.
            for (index, dx) in rule(node.op, &inputs, output, dy) {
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

/// The gradients of an operation's inputs, by position, given the gradient `dy` of its output `y`.
fn rule<'t>(
    op: Op,
    inputs: &[Tensor<'t>],
    y: Tensor<'t>,
    dy: Tensor<'t>,
) -> Vec<(usize, Tensor<'t>)> {
    let trace = y.trace;
    match (op, inputs) {
        (Op::Scale(factor), _) => vec![(0, factor * dy)],
        (Op::Add, _) => vec![(0, dy), (1, dy)],
        (Op::AddBias, &[_, bias]) => {
            vec![(0, dy), (1, trace.apply(Op::BiasGradient, &[dy], bias.shape()))]
        }
        (Op::Pool(windows, Pooling::Gather), &[_, guide]) => {
            vec![(0, dy.pool(windows, Pooling::Scatter, guide))]
        }
        (Op::Pool(windows, Pooling::Scatter), &[_, guide]) => {
            vec![(0, dy.pool(windows, Pooling::Gather, guide))]
        }
        (Op::Activate(activation), _) => {
            vec![(0, trace.apply(Op::ActivationGradient(activation), &[dy, y], y.shape()))]
        }
        (Op::Convolve(convolution, Pass::Forward), &[x, weights]) => vec![
            (1, dy.pass(convolution, Pass::WeightGradient, x)),
            (0, dy.pass(convolution, Pass::InputGradient, weights)),
        ],
        (Op::Convolve(convolution, Pass::InputGradient), &[x, weights]) => vec![
            (1, x.pass(convolution, Pass::WeightGradient, dy)),
            (0, dy.pass(convolution, Pass::Forward, weights)),
        ],
        (Op::Normalize { epsilon, frozen }, &[x, mean, variance, scale, _]) => {
            let sums = Op::NormalizeSums { epsilon };
            let [dscale, dshift] =
                trace.apply_many(sums, &[dy, x, mean, variance], [scale.shape(); 2]);
            let dx = if frozen {
                let zero = trace.constant(scale.shape(), 0.0);
                dy.frozen_batch_norm([scale, zero], [zero, variance], epsilon)
            } else {
                let inputs = [dy, x, mean, variance, scale, dscale, dshift];
                trace.apply(Op::NormalizeGradient { epsilon }, &inputs, x.shape())
            };
            vec![(0, dx), (3, dscale), (4, dshift)]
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
