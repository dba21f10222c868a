//! The reference against PyTorch in `f64`. `fixtures/make_pytorch.py` wrote the numbers.

use std::collections::BTreeSet;

use ndarray::{Array1, Array2, Array4};
use oddroad::graph::{Feed, Graph, Loss, Mean, Role, Trace, Variable, Variables};
use oddroad::models::classifier::Classifier;
use oddroad::models::convae::{ConvAe, Network};
use oddroad::models::ganomaly::{Architecture, Ganomaly, LossWeights};
use oddroad::{Device, Program, cpu};

use crate::cases::SMALL;
use crate::compare::{TOLERANCE, assert_close, gpu, gpu_with, reference};
use crate::fixture::Fixture;

/// The reference or a device, giving its numbers in `f64`.
enum Runner {
    Reference(Box<cpu::Program<f64>>),
    Device(Program),
}

impl Runner {
    fn new(device: Option<&Device>, graph: &Graph, variables: &Variables) -> Self {
        match device {
            None => Self::Reference(Box::new(reference(graph, variables))),
            Some(device) => Self::Device(device.compile(graph, variables).unwrap()),
        }
    }

    /// The sum of each output.
    fn run(&mut self, feeds: &[Feed]) -> Vec<f64> {
        match self {
            Self::Reference(it) => it.run(feeds).unwrap().iter().map(|it| it.sum()).collect(),
            Self::Device(it) => it.run(feeds).unwrap().iter().map(|it| it.sum().into()).collect(),
        }
    }

    fn read(&mut self, variable: Variable) -> Array4<f64> {
        match self {
            Self::Reference(program) => program.read(variable).unwrap(),
            Self::Device(program) => program.read(variable).unwrap().mapv(f64::from),
        }
    }
}

/// The tolerance after five steps in `f32`. Adam divides a gradient by its own size, which
/// magnifies the rounding of the smallest ones.
const AFTER_ADAM: f64 = 1e-3;

#[test]
fn each_layer_matches_pytorch() {
    let fixture = Fixture::open("layers");
    let names: BTreeSet<_> =
        fixture.names().into_iter().filter_map(|it| it.strip_suffix("/y")).collect();
    assert_eq!(names.len(), 17);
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
    let model = Ganomaly::new(&mut variables, &architecture, [1, 32, 32, 3].into());
    fixture.load(state, &mut variables);
    (model, variables)
}

fn assert_five_ganomaly_steps_match(device: Option<&Device>, tolerance: f64) {
    let fixture = Fixture::open("ganomaly");
    let (model, mut variables) = narrow_ganomaly(&fixture, "start");
    let step = model.training_step(&mut variables, 3, LossWeights::AUTHORS, 2e-4).unwrap();
    let mut runner = Runner::new(device, &step.graph, &variables);
    for index in 0..5 {
        let expected: Array4<f64> = fixture.get(&format!("losses/{index}"));
        for (actual, expected) in runner.run(&[fixture.frames(index)]).into_iter().zip(expected) {
            approx::assert_relative_eq!(actual, expected, max_relative = tolerance);
        }
    }
    for variable in variables.all().filter(|&it| variables.role(it) != Role::Optimizer) {
        let key = format!("end/{}", variables.name(variable));
        assert_close(&key, &runner.read(variable), &fixture.get(&key), tolerance);
    }
}

#[test]
fn five_ganomaly_steps_match_pytorch() {
    assert_five_ganomaly_steps_match(None, 1e-10);
    for device in [gpu(), gpu_with(|target| target.guarded = false), Device::Cpu] {
        assert_five_ganomaly_steps_match(Some(&device), AFTER_ADAM);
    }
}

#[test]
fn ganomalys_four_scores_match_pytorch() {
    let fixture = Fixture::open("ganomaly");
    let (model, variables) = narrow_ganomaly(&fixture, "end");
    let trace = Trace::new(&variables);
    let frames = trace.frames([3, 32, 32, 3], Architecture::AUTHORS.pixel_range);
    let latent = model.features(frames);
    let scores = [
        ("latent", model.latent_score(latent)),
        ("same-encoder", model.same_encoder_score(latent)),
        ("reconstruction", model.decode(latent).loss(Loss::Absolute, frames, Mean::OfEachFrame)),
        ("discriminator", model.discriminator_score(frames)),
    ];
    let graph = trace.finish(&scores.map(|(_, scores)| scores)).unwrap();
    for device in [gpu(), Device::Cpu] {
        let outputs =
            device.compile(&graph, &variables).unwrap().run(&[fixture.frames(0)]).unwrap();
        for ((name, _), actual) in scores.iter().zip(&outputs) {
            assert_close(name, actual, &fixture.get(&format!("scores/{name}")), TOLERANCE);
        }
    }
}

/// `name` is `compact`, `hasan` or `classifier`.
fn assert_five_convae_steps_match(name: &str, device: Option<&Device>, tolerance: f64) {
    const TO_PYTORCH: [usize; 4] = [0, 3, 1, 2];
    let (fixture, mut variables, frame) =
        (Fixture::open("convae"), Variables::new(), [1, 18, 27, 3].into());
    let network = if name == "hasan" { Network::Hasan } else { Network::Compact };
    let step =
        match name {
            "classifier" => Classifier::new(&mut variables, network, frame, 3)
                .unwrap()
                .training_step(&mut variables, 3, 1e-3),
            _ => ConvAe::new(&mut variables, network, frame).unwrap().training_step(
                &mut variables,
                3,
                1e-3,
            ),
        };
    for parameter in variables.parameters("") {
        for (index, value) in
            (0i64..).zip(variables.values_mut(parameter).permuted_axes(TO_PYTORCH))
        {
            *value =
                ((index * index * 31 + index * 7919) % 65521 - 32760) as f32 / (1 << 20) as f32;
        }
    }

    let mut runner = Runner::new(device, &step.unwrap().graph, &variables);
    let labels = Array2::eye(3);
    let losses: Array4<f64> = fixture.get(&format!("{name}/losses"));
    for (index, expected) in losses.into_iter().enumerate() {
        let feeds = [fixture.frames(index), Feed::Floats(labels.as_slice().unwrap())];
        let actual = runner.run(&feeds[..if name == "classifier" { 2 } else { 1 }])[0];
        approx::assert_relative_eq!(actual, expected, max_relative = tolerance);
    }
    for parameter in variables.parameters("") {
        let values = runner.read(parameter).permuted_axes(TO_PYTORCH);
        let sample = Array1::from_iter(values.iter().copied().step_by(values.len() / 97 + 1));
        let sample = sample.to_shape((1, 1, 1, sample.len())).unwrap();
        let key = format!("{name}/{}", variables.name(parameter));
        assert_close(&key, &sample, &fixture.get(&key), tolerance);
    }
}

#[test]
fn five_convae_and_classifier_steps_match_pytorch() {
    for name in ["compact", "hasan", "classifier"] {
        assert_five_convae_steps_match(name, None, 1e-9);
    }
}

#[test]
fn five_convae_and_classifier_steps_in_f32_stay_close_to_pytorch() {
    for name in ["compact", "classifier", "hasan"] {
        assert_five_convae_steps_match(name, Some(&Device::Cpu), AFTER_ADAM);
    }
    assert_five_convae_steps_match("compact", Some(&gpu()), AFTER_ADAM);
}
