//! Adam on both executors. `pytorch.rs` pins the reference's.

use oddroad::Device;
use oddroad::graph::{AdamSettings, Feed, Graph, Role, Trace, Variables};
use oddroad::nn::{Adam, mse};

use crate::cases::{UNIT, randomize};
use crate::compare::{TOLERANCE, assert_close, gpu, gpu_with, reference};

const SHAPE: [usize; 4] = [3, 5, 7, 3];

/// Fits `a + b + 2c` to the input. `a` and `b` share a gradient, `c`'s is computed from it, and a
/// fourth parameter has none.
fn fitting() -> (Graph, Variables) {
    let mut variables = Variables::new();
    let terms = ["a", "b", "c"].map(|name| variables.declare(name, SHAPE, Role::Filter, UNIT));
    variables.declare("unused", [1, 1, 1, 5], Role::Vector, UNIT);
    randomize(&mut variables);
    let settings = AdamSettings { learning_rate: 0.05, ..Default::default() };
    let parameters = variables.parameters("");
    let adam = Adam::new(&mut variables, &parameters, settings);

    let trace = Trace::new(&variables);
    let [a, b, c] = terms.map(|term| trace.variable(term));
    let loss = mse(a + b + 2.0 * c, trace.input(SHAPE));
    let graph = trace.finish(&[adam.minimize(loss)]).unwrap();
    (graph, variables)
}

fn target() -> Vec<f32> {
    (0..SHAPE.iter().product()).map(|index: usize| (index as f32).sin()).collect()
}

#[test]
fn steps_match_the_reference() {
    let (graph, variables) = fitting();
    let target = target();
    let split = gpu_with(|target| target.binding_bytes = 4096);
    for device in [gpu(), split, Device::Cpu] {
        let mut program = device.compile(&graph, &variables).unwrap();
        let mut reference = reference(&graph, &variables);
        for _ in 0..20 {
            program.submit(&[Feed::Floats(&target)]).unwrap();
            reference.run(&[Feed::Floats(&target)]).unwrap();
        }
        for variable in graph.variables() {
            let (actual, expected) = (program.read(variable), reference.read(variable));
            assert_close(variables.name(variable), &actual.unwrap(), &expected.unwrap(), TOLERANCE);
        }
    }
}

#[test]
fn a_step_with_a_non_finite_gradient_changes_nothing() {
    let (graph, variables) = fitting();
    for device in [gpu(), Device::Cpu] {
        let mut program = device.compile(&graph, &variables).unwrap();
        let mut spoiled = target();
        (spoiled[17], spoiled[200]) = (f32::NAN, f32::INFINITY);
        // Two values in each of three gradients.
        assert_eq!(program.run(&[Feed::Floats(&spoiled)]).unwrap()[0].sum(), 6.0);
        for variable in graph.variables() {
            assert_eq!(program.read(variable).unwrap(), variables[variable], "on {device}");
        }

        assert_eq!(program.run(&[Feed::Floats(&target())]).unwrap()[0].sum(), 0.0);
        let first = variables.parameters("a")[0];
        assert_ne!(program.read(first).unwrap(), variables[first], "on {device}");
    }
}
