//! The reference against PyTorch in `f64`. `fixtures/make.py` wrote the numbers.

use std::collections::BTreeSet;

use ndarray::Array4;
use oddroad::Device;
use oddroad::graph::{Feed, Graph, Role, Variables};
use oddroad::models::ganomaly::{Architecture, Ganomaly, LossWeights, Scorer};
use safetensors::{Dtype, SafeTensors};

use crate::cases::SMALL;
use crate::compare::{TOLERANCE, assert_close, gpu, gpu_with, reference};

struct Fixture(SafeTensors<'static>);

impl Fixture {
    fn layers() -> Self {
        Self(SafeTensors::deserialize(include_bytes!("fixtures/layers.safetensors")).unwrap())
    }

    fn ganomaly() -> Self {
        Self(SafeTensors::deserialize(include_bytes!("fixtures/ganomaly.safetensors")).unwrap())
    }

    fn get(&self, name: &str) -> Array4<f64> {
        let tensor = self.0.tensor(name).expect(name);
        let read = |bytes: &[u8]| match tensor.dtype() {
            Dtype::F32 => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
            _ => f64::from_le_bytes(bytes.try_into().unwrap()),
        };
        let values = tensor.data().chunks(tensor.dtype().bitsize() / 8).map(read).collect();
        Array4::from_shape_vec(<[usize; 4]>::try_from(tensor.shape()).unwrap(), values).unwrap()
    }

    fn frames(&self, step: usize) -> [Feed<'static>; 1] {
        [Feed::Bytes(self.0.tensor(&format!("frames/{step}")).unwrap().data())]
    }

    fn load(&self, prefix: &str, variables: &mut Variables) {
        for variable in variables.all() {
            let values = self.get(&format!("{prefix}/{}", variables.name(variable)));
            assert_eq!(values.dim(), variables[variable].dim());
            variables.values_mut(variable).assign(&values.mapv(|value| value as f32));
        }
    }
}

#[test]
fn each_layer_matches_pytorch() {
    let fixture = Fixture::layers();
    let names: BTreeSet<_> =
        fixture.0.names().iter().filter_map(|it| it.strip_suffix("/y")).collect();
    assert_eq!(names.len(), 14);
    for name in names {
        let mut traced = SMALL.iter().find(|case| case.name == name).expect(name).trace();
        fixture.load(name, &mut traced.variables);
        let variables = &traced.variables;
        let mut program = reference(&traced.graph, variables);
        let outputs = program.run(&[]).unwrap();

        let check = |part: String, actual: &Array4<f64>| {
            let key = format!("{name}/{part}");
            assert_close(&key, actual, &fixture.get(&key), 1e-12);
        };
        check("y".into(), &outputs[0]);
        for (operand, gradient) in variables.parameters("").into_iter().zip(&outputs[2..]) {
            check(format!("gradient/{}", variables.name(operand)), gradient);
        }
        for variable in variables.all().filter(|&it| variables.name(it).contains("running")) {
            check(format!("after/{}", variables.name(variable)), &program.read(variable).unwrap());
        }
    }
}

fn narrow_ganomaly(fixture: &Fixture, state: &str) -> (Ganomaly, Variables) {
    let architecture = Architecture { latent: 6, base_width: 2, ..Architecture::AUTHORS };
    let mut variables = Variables::new();
    let model = Ganomaly::new(&mut variables, &architecture, [32, 32], 3);
    fixture.load(state, &mut variables);
    (model, variables)
}

/// Takes five steps with `run`, and compares the losses and then what `read` gives.
fn assert_five_steps_match<P, T: Copy + Into<f64>>(
    compile: impl Fn(&Graph, &Variables) -> P,
    run: impl Fn(&mut P, &[Feed]) -> Vec<Array4<T>>,
    read: impl Fn(&mut P, oddroad::graph::Variable) -> Array4<T>,
    tolerance: f64,
) {
    let fixture = Fixture::ganomaly();
    let (model, mut variables) = narrow_ganomaly(&fixture, "start");
    let graph = model.training_step(&mut variables, 3, LossWeights::AUTHORS, 2e-4).unwrap();
    let mut program = compile(&graph, &variables);
    for step in 0..5 {
        let outputs = run(&mut program, &fixture.frames(step));
        for (actual, &expected) in outputs.iter().zip(&fixture.get(&format!("losses/{step}"))) {
            let actual: f64 = actual[[0; 4]].into();
            approx::assert_relative_eq!(actual, expected, max_relative = tolerance);
        }
    }
    for variable in variables.all().filter(|&it| variables.role(it) != Role::Optimizer) {
        let key = format!("end/{}", variables.name(variable));
        assert_close(&key, &read(&mut program, variable), &fixture.get(&key), tolerance);
    }
}

#[test]
fn five_ganomaly_steps_match_pytorch() {
    assert_five_steps_match(
        reference,
        |program, feeds| program.run(feeds).unwrap(),
        |program, variable| program.read(variable).unwrap(),
        1e-10,
    );
}

/// Adam divides a gradient by its own size, which magnifies the rounding of the smallest ones.
#[test]
fn five_ganomaly_steps_in_f32_stay_close_to_pytorch() {
    for device in [gpu(), gpu_with(|target| target.guarded = false), Device::Cpu] {
        assert_five_steps_match(
            |graph, variables| device.compile(graph, variables).unwrap(),
            |program, feeds| program.run(feeds).unwrap(),
            |program, variable| program.read(variable).unwrap(),
            1e-3,
        );
    }
}

#[test]
fn the_four_scorers_match_pytorch() {
    let fixture = Fixture::ganomaly();
    let (model, variables) = narrow_ganomaly(&fixture, "end");
    let graph = model.scoring(&variables, 3, &Scorer::ALL).unwrap();
    for device in [gpu(), Device::Cpu] {
        let scores = device.compile(&graph, &variables).unwrap().run(&fixture.frames(0)).unwrap();
        for (scorer, scores) in Scorer::ALL.iter().zip(&scores) {
            let key = format!("scores/{scorer}");
            assert_close(&key, scores, &fixture.get(&key), TOLERANCE);
        }
    }
}
