//! What a trace accepts, refuses and leaves out.

use oddroad::graph::{Feed, Filter, Graph, Role, Trace, Variables};
use oddroad::models::ganomaly::{Architecture, Ganomaly, LossWeights};
use oddroad::nn::{Conv, mse};
use oddroad::{Device, Result};

use crate::cases::{UNIT, randomize, unbiased};
use crate::compare::{assert_fails, gpu};

#[track_caller]
fn assert_refused(record: impl FnOnce(&Trace) -> Result<Graph>, cause: &str) {
    assert_fails(record(&Trace::new(&Variables::new())), cause);
}

#[test]
fn a_mistake_in_the_shapes_is_an_error_that_names_them() {
    assert_refused(
        |trace| trace.finish(&[trace.input([1, 2, 2, 3]) + trace.input([1, 2, 2, 4])]),
        "must be 1x2x2x3, not 1x2x2x4",
    );
    assert_refused(|trace| trace.finish(&[trace.input([0, 2, 2, 3])]), "is empty");
    assert_refused(|trace| trace.finish(&[f64::NAN * trace.input([1; 4])]), "NaN is not finite");
    for (filter, cause) in [
        (Filter::square(5, 1, 0), "does not fit 1x4x4x3"),
        (Filter::square(3, 0, 0), "does not fit"),
        (Filter::square(2, 1, 0), "must be 8x2x2x3, not 8x3x3x3"),
    ] {
        let record = |trace: &Trace| {
            trace.finish(&[trace.input([1, 4, 4, 3]).convolve(trace.input([8, 3, 3, 3]), filter)])
        };
        assert_refused(record, cause);
    }
    assert_refused(
        |trace| trace.finish(&trace.input([2, 1, 1, 1]).gradients(&[])),
        "must be 1x1x1x1",
    );
    let variables = Variables::new();
    let other = Trace::new(&variables);
    assert_refused(|trace| trace.finish(&[other.input([1, 1, 1, 1])]), "another trace");
}

#[test]
fn a_feed_of_the_wrong_size_or_kind_is_refused() {
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let graph = trace.finish(&[2.0 * trace.input([1, 1, 1, 2])]).unwrap();
    for device in [gpu(), Device::Cpu] {
        let mut program = device.compile(&graph, &variables).unwrap();
        for feeds in [&[][..], &[Feed::Floats(&[1.0])], &[Feed::Bytes(&[1, 2])]] {
            assert!(program.run(feeds).is_err());
        }
    }
}

#[test]
fn queued_runs_come_back_in_order() {
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let graph = trace.finish(&[2.0 * trace.input([1, 1, 1, 1])]).unwrap();
    for device in [gpu(), Device::Cpu] {
        let mut program = device.compile(&graph, &variables).unwrap();
        (0..40u8).for_each(|run| program.submit(&[Feed::Floats(&[run.into()])]).unwrap());
        for run in 0..40u8 {
            assert_eq!(program.receive().unwrap().unwrap()[0].sum(), f32::from(2 * run));
        }
        assert_eq!(program.receive().unwrap(), None);
    }
}

#[test]
fn no_gradient_flows_through_a_detached_tensor() {
    let mut variables = Variables::new();
    let x = variables.declare("x", [1, 1, 1, 1], Role::Vector, UNIT);
    randomize(&mut variables);
    let trace = Trace::new(&variables);
    let sum = 3.0 * trace.variable(x) + 5.0 * trace.variable(x).detach();
    let graph = trace.finish(&sum.gradients(&[x])).unwrap();
    assert_eq!(Device::Cpu.compile(&graph, &variables).unwrap().run(&[]).unwrap()[0].sum(), 3.0);
}

#[test]
fn only_the_gradients_asked_for_are_computed() {
    let mut variables = Variables::new();
    let layers = ["a", "b"]
        .map(|name| Conv::new(&mut variables, name, unbiased([4, 4], Filter::square(1, 1, 0))));
    let passes = |prefix| {
        let trace = Trace::new(&variables);
        let x = trace.input([1, 1, 1, 4]);
        let loss = mse(layers[1].forward(layers[0].forward(x)), x);
        trace.finish(&loss.gradients(&variables.parameters(prefix))).unwrap().flops() / 32.0
    };
    assert_eq!([passes("b"), passes("a"), passes("")], [3.0, 4.0, 5.0]);
}

/// Sixteen passes through a network: three for each of the generator's, seven for the discriminator.
#[test]
fn a_ganomaly_step_does_no_needless_work() {
    let mut variables = Variables::new();
    let model = Ganomaly::new(&mut variables, &Architecture::AUTHORS, [1, 32, 32, 3].into());
    let step = model.training_step(&mut variables, 64, LossWeights::AUTHORS, 2e-4).unwrap();
    assert_eq!((step.graph.flops() / 1e9).round(), 36.0);
}
