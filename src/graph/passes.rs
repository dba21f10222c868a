//! Rewrites that give a graph's results with less work.

use std::collections::HashSet;
use std::mem::discriminant;

use super::{Graph, Node, Op, Pointwise, Update, Value};

/// The storage buffers that every adapter lets one kernel bind.
const MOST_BINDINGS: usize = 8;

impl Graph {
    /// An equivalent graph with fewer nodes. [`Device::compile`](crate::Device::compile) runs this.
    ///
    /// Repeated work is done once, and each bias, activation, sum and frozen BatchNorm joins the
    /// operation before it, so that the tensor between them is never stored.
    pub fn fused(&self) -> Self {
        let mut graph = self.clone();
        graph.merge_repeats();
        graph.prune();
        graph.fuse_epilogues();
        graph
    }

    /// Drops the nodes and data that no output or update depends on.
    pub(super) fn prune(&mut self) {
        let mut needed = vec![false; self.shapes.len()];
        self.results().for_each(|value| needed[value.0] = true);
        for node in self.nodes.iter().rev() {
            if node.outputs.iter().any(|output| needed[output.0]) {
                node.inputs.iter().for_each(|input| needed[input.0] = true);
            }
        }
        self.data.retain(|(value, _)| needed[value.0]);
        self.nodes.retain(|node| node.outputs.iter().any(|output| needed[output.0]));
    }

    /// Makes later nodes read the first of equal nodes. A repeat that is a result stays.
    fn merge_repeats(&mut self) {
        let mut first: Vec<_> = (0..self.shapes.len()).map(Value).collect();
        for index in 0..self.nodes.len() {
            let (before, [node, ..]) = self.nodes.split_at_mut(index) else { unreachable!() };
            node.inputs.iter_mut().for_each(|input| *input = first[input.0]);
            let shape = |node: &Node| self.shapes[node.outputs[0].0];
            let equal = |other: &&Node| {
                (&other.inputs, other.op, &other.epilogue)
                    == (&node.inputs, node.op, &node.epilogue)
                    && shape(other) == shape(node)
            };
            let earlier = before.iter().find(equal).into_iter().flat_map(|it| &it.outputs);
            // Adam's gradients share a buffer, so none may come to be computed from another.
            for (&earlier, repeat) in earlier.zip(&node.outputs) {
                if !is_gradient(&self.updates, earlier) {
                    first[repeat.0] = earlier;
                }
            }
        }
    }

    /// Moves each pointwise node into the node that makes the last of its inputs, if nothing else
    /// needs that input.
    fn fuse_epilogues(&mut self) {
        let mut seen = HashSet::new();
        let uses = self.nodes.iter().flat_map(|it| it.inputs.clone()).chain(self.results());
        let shared: HashSet<_> = uses.filter(|&value| !seen.insert(value)).collect();

        let mut nodes: Vec<Node> = Vec::new();
        for mut node in std::mem::take(&mut self.nodes) {
            let feeds = |maker: &&mut Node| maker.outputs.iter().any(|it| node.inputs.contains(it));
            if let (Op::Pointwise(step), Some(maker)) = (node.op, nodes.iter_mut().rfind(feeds)) {
                let between = maker.outputs[0];
                if matches!(step, Pointwise::Add | Pointwise::Multiply) && node.inputs[1] == between
                {
                    node.inputs.swap(0, 1);
                }
                if node.inputs[0] == between
                    && !shared.contains(&between)
                    && self.fits(maker, &node)
                {
                    maker.epilogue.extend(node.pointwise());
                    maker.inputs.extend(&node.inputs[1..]);
                    maker.outputs[0] = node.outputs[0];
                    continue;
                }
            }
            nodes.push(node);
        }
        self.nodes = nodes;
    }

    /// Whether one kernel can do both `maker` and the pointwise node `next`.
    fn fits(&self, maker: &Node, next: &Node) -> bool {
        let scratch = match maker.op {
            Op::Pointwise(_) | Op::Convolve(..) | Op::Pool(..) | Op::LossGradient(_) => 0,
            Op::Shift(_) => 0,
            Op::BatchNorm { .. } | Op::Standardize { .. } => 1,
            _ => return false,
        };
        let inputs = || maker.inputs.iter().chain(&next.inputs[1..]);
        // A shader has one set of names for each kind of step.
        let mut kinds = HashSet::new();
        let gradient = |value: &Value| is_gradient(&self.updates, *value);
        inputs().count() + maker.outputs.len() + scratch <= MOST_BINDINGS
            && maker.pointwise().chain(next.pointwise()).all(|it| kinds.insert(discriminant(&it)))
            && !(gradient(&next.outputs[0]) && inputs().any(gradient))
    }
}

fn is_gradient(updates: &[Update], value: Value) -> bool {
    updates.iter().any(|it| matches!(it, Update::Adam(adam) if adam.gradients.contains(&value)))
}
