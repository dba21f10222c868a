//! Runs a graph once on a GPU and on the CPU executor, with seeded noise, and compares the two.
//!
//! A faulty kernel or driver is wrong by about the size of its result. Rounding is far smaller, but
//! it can move a value across a ReLU's kink or change which of two wins a pooling window. The limits
//! lie between the two.

use ndarray::Array4;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Program;
use crate::gpu::Gpu;
use crate::graph::{Feed, Graph, Op, Pooling, Precision, Update, Value, Variables};
use crate::{Error, Result};

/// The operations that two CPU cores do in about half a second.
pub(crate) const QUICK_TRIAL_FLOPS: f64 = 4e10;

/// The inner layers that are compared too, since a score can hide a fault in the features behind it.
const SAMPLED_LAYERS: usize = 8;
const FORWARD_LIMIT: f64 = 1e-2;
/// Unpooling moves a whole value when rounding changes the winner of a window, and a network whose
/// activations saturate has many near ties.
const UNPOOLED_LIMIT: f64 = 0.5;
const GRADIENT_LIMIT: f64 = 5e-2;
/// Adam's first step is each gradient's sign, which rounding flips for the smallest gradients.
const STEP_LIMIT: f64 = 0.5;
/// A GPU may flush results this small to zero.
const NEGLIGIBLE: f64 = 1e-20;

/// Fails with an [`Error::Gpu`] that says what differs. `graph` must be fused.
pub(super) fn run(gpu: &Gpu, graph: &Graph, variables: &Variables) -> Result<()> {
    let graph = with_compared_outputs(graph);
    let on_gpu = Program::gpu(gpu, &graph, variables)?;
    compare(&graph, variables, [on_gpu, Program::cpu(&graph, variables)?])
}

/// The CPU executor has only `f32`, and cooperative matrices have a probe of their own.
fn with_compared_outputs(graph: &Graph) -> Graph {
    let mut graph = graph.clone().with_precision(Precision::F32, &mut Variables::new());
    if graph.updates.is_empty() {
        let layers = &graph.nodes[..layers_before_unpooling(&graph)];
        let step = layers.len().div_ceil(SAMPLED_LAYERS).max(1);
        graph.outputs.extend(layers.iter().step_by(step).map(|node| node.outputs[0]));
    }
    // Rounding decides which of two equally near neighbours is found.
    let searches = graph.nodes.iter().filter(|node| matches!(node.op, Op::Smallest { .. }));
    let indices: Vec<_> = searches.map(|node| node.outputs[1]).collect();
    graph.outputs.retain(|output| !indices.contains(output));
    graph
}

fn layers_before_unpooling(graph: &Graph) -> usize {
    graph.nodes.iter().take_while(|node| !matches!(node.op, Op::Pool(_, Pooling::Scatter))).count()
}

fn compare(graph: &Graph, variables: &Variables, mut programs: [Program; 2]) -> Result<()> {
    let noise = noise(graph);
    let feeds: Vec<_> = noise.iter().map(Noise::feed).collect();
    let (actual, expected) = (programs[0].run(&feeds)?, programs[1].run(&feeds)?);
    for ((actual, expected), &output) in actual.iter().zip(&expected).zip(&graph.outputs) {
        let maker = graph.nodes.iter().position(|node| node.outputs.contains(&output));
        let what = maker.map_or("output".into(), |maker| graph.nodes[maker].describe(graph));
        let unpooled = maker.is_some_and(|maker| maker >= layers_before_unpooling(graph));
        let limit = if unpooled { UNPOOLED_LIMIT } else { FORWARD_LIMIT };
        require_close(&what, limit, [[actual.clone(), expected.clone()]])?;
    }

    // The tensors of an update are compared as one, since a gradient that should be zero is all noise.
    let mut changes = |values: &mut dyn Iterator<Item = Value>| -> Result<Vec<_>> {
        let changed = values.flat_map(|value| graph.variables.iter().find(|it| it.1 == value));
        let change = |&(variable, _)| {
            let [actual, expected] = programs.each_mut().map(|program| program.read(variable));
            Ok([actual? - &variables[variable], expected? - &variables[variable]])
        };
        changed.map(change).collect()
    };
    for update in &graph.updates {
        match update {
            Update::RunningMoments(update) => {
                let running = changes(&mut update.running.into_iter())?;
                require_close("running statistics", GRADIENT_LIMIT, running)?;
            }
            Update::Adam(update) => {
                let means = changes(&mut update.slots.iter().map(|slot| slot.mean))?;
                require_close("gradients", GRADIENT_LIMIT, means)?;
                let steps = changes(&mut update.slots.iter().map(|slot| slot.parameter))?;
                require_close("step of Adam", STEP_LIMIT, steps)?;
            }
        }
    }
    Ok(())
}

/// Compares pairs of the GPU's values and the CPU's, in the Euclidean norm over all of them.
fn require_close(
    what: &str,
    limit: f64,
    pairs: impl IntoIterator<Item = [Array4<f32>; 2]>,
) -> Result<()> {
    let (mut difference, mut size) = (0.0, 0.0);
    for [actual, expected] in pairs {
        for (&actual, &expected) in actual.iter().zip(&expected).filter(|it| it.1.is_finite()) {
            difference += (f64::from(actual) - f64::from(expected)).powi(2);
            size += f64::from(expected).powi(2);
        }
    }
    let error = difference.sqrt() / (size.sqrt() + NEGLIGIBLE);
    if error <= limit {
        return Ok(());
    }
    Err(Error::Gpu(format!("it differs from the CPU executor by {error:.1e} in the {what}")))
}

enum Noise {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

impl Noise {
    fn feed(&self) -> Feed<'_> {
        match self {
            Self::Bytes(bytes) => Feed::Bytes(bytes),
            Self::Floats(floats) => Feed::Floats(floats),
        }
    }
}

fn noise(graph: &Graph) -> Vec<Noise> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut noise = Vec::new();
    for input in &graph.inputs {
        let size = graph.shape(input.value).size();
        noise.push(if input.byte_range.is_some() {
            let mut bytes = vec![0; size];
            random.fill_bytes(&mut bytes);
            Noise::Bytes(bytes)
        } else {
            Noise::Floats((0..size).map(|_| random.random()).collect())
        });
    }
    noise
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{AdamSettings, Filter, Tensor, Trace};
    use crate::nn::{Adam, Conv, ConvSettings, mse};

    /// Two convolutions, with `fault` as a factor between them.
    fn network(
        fault: f64,
        finish: impl Fn(Tensor, &Adam) -> Graph,
        rate: f64,
    ) -> (Graph, Variables) {
        let mut variables = Variables::new();
        let settings = ConvSettings::new([3, 3], Filter::square(3, 1, 1));
        let layers = ["first", "second"].map(|name| Conv::new(&mut variables, name, settings));
        let parameters = variables.parameters("");
        variables.draw(&parameters, &mut ChaCha8Rng::seed_from_u64(0));
        let settings = AdamSettings { learning_rate: rate, ..Default::default() };
        let adam = Adam::new(&mut variables, &parameters, settings);
        let trace = Trace::new(&variables);
        let frames = trace.frames([2, 8, 8, 3], [0.0, 1.0]);
        let loss = mse(layers[1].forward(fault * layers[0].forward(frames)), frames);
        (with_compared_outputs(&finish(loss, &adam).fused()), variables)
    }

    fn verdict(graphs: [(Graph, Variables); 2]) -> String {
        let programs = graphs.each_ref().map(|it| Program::cpu(&it.0, &it.1).unwrap());
        let outcome = compare(&graphs[1].0, &graphs[1].1, programs);
        outcome.map_or_else(|error| error.first_line(), |()| "agrees".into())
    }

    #[test]
    fn a_fault_in_a_layer_is_found_even_where_the_score_hides_it() {
        let blunt = |loss: Tensor, _: &Adam| {
            let trace = loss.trace();
            trace.finish(&[loss + trace.constant([1; 4], 1e6)]).unwrap()
        };
        let against_sound = |fault| verdict([fault, 2.0].map(|it| network(it, blunt, 0.0)));
        assert_eq!(against_sound(2.0001), "agrees");
        for fault in [2.1, 0.0] {
            assert!(against_sound(fault).contains("in the convolution"), "{fault}");
        }
        let overflow = against_sound(f32::MAX.into());
        assert!(overflow.contains("by inf") || overflow.contains("by NaN"), "{overflow}");
    }

    #[test]
    fn a_near_tie_that_moves_an_unpooled_value_is_no_fault() {
        let unpooled = |nudge: f32| {
            let (variables, windows) = (Variables::new(), Filter::square(2, 2, 0));
            let trace = Trace::new(&variables);
            let values = (0..400).map(|at| if at == 1 { 1.0 + nudge } else { 1.0 });
            let x = trace.data([1, 20, 20, 1], values);
            let graph = trace.finish(&[x.max_pool(windows).max_unpool(x, windows)]).unwrap();
            (with_compared_outputs(&graph.fused()), variables.clone())
        };
        assert_eq!(verdict([unpooled(1e-6), unpooled(0.0)]), "agrees");
        assert!(verdict([unpooled(1.0), unpooled(0.0)]).contains("in the pool"));
    }

    #[test]
    fn a_wrong_gradient_or_step_is_found() {
        let step = |weight: f64, rate| {
            let train = |loss: Tensor, adam: &Adam| {
                loss.trace().finish(&[adam.minimize(weight * loss)]).unwrap()
            };
            network(2.0, train, rate)
        };
        assert_eq!(verdict([step(1.001, 1e-3), step(1.0, 1e-3)]), "agrees");
        assert!(verdict([step(1.1, 1e-3), step(1.0, 1e-3)]).ends_with("gradients"));
        assert!(verdict([step(1.0, 0.0), step(1.0, 1e-3)]).ends_with("step of Adam"));
    }
}
