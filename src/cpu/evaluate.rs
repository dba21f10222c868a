//! Runs one node.

use super::batch_norm;
use super::norm::Norm;
use super::pointwise::Epilogue;
use super::{Real, channels, convolution, loss, pool, smallest, tokens, update};
use crate::graph::{Graph, Node, Op};

pub fn evaluate<T: Real>(graph: &Graph, node: &Node, inputs: &[&[T]], outputs: &mut [Vec<T>]) {
    let shape = graph.shape(node.outputs[0]);
    let channels = shape.channels;
    let (inputs, chain) = node.split(inputs);
    let epilogue = &Epilogue::new(chain);
    match (node.op, inputs, outputs) {
        (Op::Pointwise(_), [x], [y]) => {
            epilogue.fill(y, 1, |start, y| y.copy_from_slice(&x[start..][..y.len()]));
        }
        (Op::Sum, [x], [sums]) => {
            let shares = x.chunks(x.len() / shape.batch).zip(sums.chunks_mut(shape.frame_size()));
            shares.for_each(|(x, sums)| channels::sum(x, sums));
        }
        (Op::Convolve(convolution, pass), [a, b], [c]) => {
            convolution::convolve(&convolution, pass, [a, b], c, epilogue);
        }
        (Op::Pool(windows, direction), [values, guide], [result]) => {
            pool::pool(&windows, direction, values, guide, result);
            epilogue.fill(result, 1, |_, _| {});
        }
        (Op::BatchNorm { epsilon }, [x, scale, shift], [y, moments]) => {
            batch_norm::moments(x, moments);
            Norm::of(moments, epsilon).apply(x, [scale, shift], y, epilogue);
        }
        (Op::BatchNormGradient { epsilon }, [dy, x, moments, scale], [dx, dscale, dshift]) => {
            let norm = Norm::of(moments, epsilon);
            norm.sums(dy, x, dscale, dshift);
            norm.gradient([dy, x, scale], [dscale, dshift], dx, epilogue);
        }
        (Op::LogSoftmax, [x], [y]) => loss::log_softmax(channels, x, y),
        (Op::LogSoftmaxGradient, [dy, y], [dx]) => loss::log_softmax_gradient(channels, dy, y, dx),
        (Op::Loss(loss), [prediction, target], [means]) => {
            loss::mean(loss, prediction, target, means);
        }
        (Op::LossGradient(loss), [dmeans, prediction, target], [dprediction]) => {
            loss::gradient(loss, [dmeans, prediction, target], dprediction, epilogue);
        }
        (Op::Standardize { centre, epsilon }, [x], [y]) => {
            tokens::standardize((centre, epsilon), channels, x, y, epilogue);
        }
        (Op::Attention(heads), &[queries, keys, values], [y]) => {
            tokens::attend(heads, shape, [queries, keys, values], y);
        }
        (Op::Shift(by), [x], [y]) => tokens::shift(by, shape, x, y, epilogue),
        (Op::Smallest { first }, [x, earlier_values, earlier_indices], [values, indices]) => {
            values.copy_from_slice(earlier_values);
            indices.copy_from_slice(earlier_indices);
            smallest::search((first, channels), x, [values, indices]);
        }
        (Op::CountNonFinite, gradients, [count]) => count[0] = update::count_non_finite(gradients),
        _ => unreachable!("{node:?} has the wrong number of inputs or outputs"),
    }
}
