//! A fused graph gives the values of the graph that was traced, in fewer nodes.
//!
//! `Device::compile` fuses and the reference does not, so every kernel test compares the two too.

use oddroad::gpu::{Class, Plan, Program, Target};
use oddroad::graph::{
    Activation, AdamSettings, Feed, Filter, Graph, Role, Tensor, Trace, Variables,
};
use oddroad::nn::{Adam, BatchNorm, Conv, ConvSettings, Mode, mse};
use oddroad::{Device, Result};
use proptest::prelude::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::cases::{SMALL, UNIT, randomize};
use crate::compare::{TOLERANCE, assert_close, assert_graph_matches, gpu, reference};
use crate::plans::ganomaly_step;
use crate::properties::seeded;

const SHAPE: [usize; 4] = [2, 3, 2, 5];

/// In `f64`, over two runs, so that updates count too.
fn assert_fusion_changes_nothing(graph: &Graph, variables: &Variables, feeds: &[Feed]) {
    let [mut plain, mut fused] = [graph, &graph.fused()].map(|graph| reference(graph, variables));
    for _ in 0..2 {
        assert_eq!(fused.run(feeds).unwrap(), plain.run(feeds).unwrap());
    }
    for variable in graph.variables() {
        assert_eq!(fused.read(variable).unwrap(), plain.read(variable).unwrap());
    }
}

#[test]
fn every_case_and_a_training_step_keep_their_bits() {
    for traced in SMALL.iter().map(|case| case.trace()) {
        assert_fusion_changes_nothing(&traced.graph, &traced.variables, &[]);
    }
    let (graph, mut variables) = ganomaly_step(16, 3);
    variables.draw(&variables.parameters(""), &mut ChaCha8Rng::seed_from_u64(2));
    let frames: Vec<u8> = (0..3 * 16 * 16 * 3).map(|index| (index * 37 % 251) as u8).collect();
    assert_fusion_changes_nothing(&graph, &variables, &[Feed::Bytes(&frames)]);
}

#[test]
fn the_gpu_gives_the_same_values_fused_and_not() -> Result<()> {
    let Device::Gpu(gpu) = gpu() else { unreachable!() };
    for case in SMALL.iter().filter(|case| case.name.starts_with("residual")) {
        let traced = case.trace();
        let [plain, fused] = [traced.graph.clone(), traced.graph.fused()].map(|graph| {
            let mut program = Program::new(&gpu, &graph, &traced.variables)?;
            program.submit(&[])?;
            Result::<_>::Ok((program.plan().dispatches().len(), program.receive()?.unwrap()))
        });
        let (plain, fused) = (plain?, fused?);
        assert!(fused.0 + 6 <= plain.0, "{} dispatches became {}", plain.0, fused.0);
        for (fused, plain) in fused.1.iter().zip(plain.1) {
            assert_close(case.name, fused, &plain.mapv(f64::from), TOLERANCE);
        }
    }
    Ok(())
}

#[test]
fn a_frozen_residual_block_is_one_dispatch_for_each_convolution() {
    let mut variables = Variables::new();
    let settings = ConvSettings::new([5, 5], Filter::square(3, 1, 1));
    let biased = Conv::new(&mut variables, "biased", settings);
    let plain = Conv::new(&mut variables, "plain", ConvSettings { bias: false, ..settings });
    let norm = BatchNorm::new(&mut variables, "norm", 5, UNIT);
    randomize(&mut variables);
    let trace = Trace::new(&variables);
    let x = trace.data(SHAPE, (0..60u8).map(|index| f32::from(index).sin()));
    let hidden = biased.forward(x).activate(Activation::Relu);
    let y = (x + norm.forward(plain.forward(hidden), Mode::Frozen)).activate(Activation::Relu);
    let graph = trace.finish(&[y]).unwrap();

    let plan = Plan::new(&graph.fused(), &Target::new(Class::Hardware)).unwrap();
    assert_eq!((graph.node_count(), plan.dispatches().len()), (7, 2));
    assert_graph_matches("block", &gpu(), &graph, &variables, &[]);
}

#[test]
fn repeated_work_is_done_once_and_a_shared_tensor_is_kept() {
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let x = trace.input(SHAPE);
    let [once, again] = [(); 2].map(|()| x.log_softmax().activate(Activation::Exp));
    let graph = trace.finish(&[2.0 * once, again + x]).unwrap();
    assert_eq!((graph.node_count(), graph.fused().node_count()), (6, 4));
}

/// Each step makes a tensor from two earlier ones.
fn tangle<'t>(mut tensors: Vec<Tensor<'t>>, steps: &[(u8, usize, usize)]) -> Vec<Tensor<'t>> {
    for &(kind, a, b) in steps {
        let [a, b] = [a, b].map(|back| tensors[tensors.len() - 1 - back % tensors.len()]);
        tensors.push(match kind {
            0 => a + b,
            1 => a * b.activate(Activation::Tanh),
            2 => -0.5 * a,
            3 => a.activate(Activation::Sigmoid),
            _ => a.log_softmax(),
        });
    }
    tensors
}

fn tangled_step(steps: &[(u8, usize, usize)], shown: usize) -> (Graph, Variables) {
    let mut variables = Variables::new();
    let parameters = ["a", "b", "c"].map(|name| variables.declare(name, SHAPE, Role::Filter, UNIT));
    randomize(&mut variables);
    let adam = Adam::new(&mut variables, &parameters, AdamSettings::default());
    let trace = Trace::new(&variables);
    let tensors = tangle(parameters.map(|it| trace.variable(it)).to_vec(), steps);
    let loss = mse(tensors[tensors.len() - 1], trace.constant(SHAPE, 0.25));
    let shown = tensors[3 + shown % steps.len()];
    (trace.finish(&[shown, loss, adam.minimize(loss)]).unwrap(), variables)
}

fn steps() -> impl Strategy<Value = Vec<(u8, usize, usize)>> {
    prop::collection::vec((0..5u8, 0..3usize, 0..6usize), 1..12)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_tangle_keeps_its_bits(steps in steps(), shown in 0..12usize) {
        let (graph, variables) = tangled_step(&steps, shown);
        assert_fusion_changes_nothing(&graph, &variables, &[]);
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn any_tangle_runs_on_the_gpu(steps in steps(), shown in 0..12usize) {
        let (graph, variables) = tangled_step(&steps, shown);
        assert_graph_matches("tangle", &gpu(), &graph, &variables, &[]);
    }
}
