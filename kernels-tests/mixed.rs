//! Mixed precision. The tests that need cooperative matrices are ignored unless asked for;
//! `scripts/test-ignored` runs them.

use ndarray::Array4;
use oddroad::Device;
use oddroad::gpu::{Class, Gpu, Matrices, Tile};
use oddroad::graph::{AdamSettings, Feed, Filter, Graph, Precision, Role, Trace, Variables};
use oddroad::models::ganomaly::{Architecture, Ganomaly, LossWeights};
use oddroad::nn::{Adam, Conv, Mode, mse};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::cases::{Case, Layer, SMALL, UNIT, case, randomize, unbiased};
use crate::compare::{assert_close, assert_fails, assert_graph_matches, gpu, gpu_with, reference};
use crate::kernels::RAGGED;

fn mixed() -> Gpu {
    gpu().current_gpu().unwrap().mixed().unwrap()
}

/// Forces one of the tiles for the adapter's matrices, as `adjust` leaves them.
fn with_tile_for(number: usize, adjust: impl FnOnce(&mut Matrices)) -> Device {
    let mut mixed = mixed();
    let mut matrices = mixed.target().matrices().unwrap();
    adjust(&mut matrices);
    mixed.options.tile = Some(Tile::cooperative(mixed.target().class(), matrices)[number]);
    Device::Gpu(mixed)
}

fn with_tile(number: usize) -> Device {
    with_tile_for(number, |_| {})
}

/// With operands that f16 holds exactly, the result must be as close as in `f32`.
fn assert_exact_operands_match(case: &Case, device: &Device) {
    let mut traced = case.trace();
    for variable in traced.variables.all() {
        // The objective is a mean, so the output's gradient is the probe over its size.
        let probe = traced.variables.name(variable) == "probe";
        let size = if probe { traced.variables[variable].len() as f32 } else { 1.0 };
        traced.variables.values_mut(variable).mapv_inplace(|it| size * (64.0 * it).round() / 64.0);
    }
    let graph = traced.graph.with_precision(Precision::Mixed, &mut traced.variables);
    assert_graph_matches(case.name, device, &graph, &traced.variables, &[]);
}

#[test]
#[ignore = "needs cooperative matrices"]
fn every_cooperative_tile_matches_the_reference() {
    let whole = case("conv_whole", [2, 16, 16, 128], Layer::Conv(Filter::square(2, 2, 0), 128));
    for tile in 0..4 {
        assert_exact_operands_match(&RAGGED, &with_tile(tile));
    }
    assert_exact_operands_match(&whole, &with_tile(0));
    for name in ["conv_odd_rgb", "conv_wide_uneven_phases", "conv_bottleneck"] {
        let case = SMALL.iter().find(|case| case.name == name).unwrap();
        assert_exact_operands_match(case, &with_tile(1));
    }
}

/// As on an adapter whose driver may choose between two sizes.
#[test]
#[ignore = "needs cooperative matrices"]
fn subgroups_may_be_smaller_than_planned_for() {
    let device = with_tile_for(1, |matrices| matrices.largest_subgroup *= 2);
    assert_exact_operands_match(&RAGGED, &device);
}

#[test]
#[ignore = "needs cooperative matrices"]
fn a_tile_for_other_matrices_than_the_adapters_is_refused() {
    let traced = RAGGED.trace();
    let lies: [fn(&mut Matrices); 3] =
        [|it| it.side = 24 - it.side, |it| it.largest_subgroup /= 2, |it| it.round_first ^= true];
    for lie in lies {
        let outcome = with_tile_for(1, lie).compile(&traced.graph, &traced.variables);
        assert_fails(outcome.map(drop), "lacks the matrices");
    }
}

#[test]
fn a_cooperative_tile_is_refused_on_a_device_that_was_not_opened_for_it() {
    let (traced, matrices) =
        (RAGGED.trace(), Matrices { side: 8, largest_subgroup: 8, round_first: false });
    let device = gpu_with(|it| it.tile = Some(Tile::cooperative(Class::Hardware, matrices)[0]));
    assert_fails(device.compile(&traced.graph, &traced.variables).map(drop), "lacks the matrices");
}

#[test]
#[ignore = "needs cooperative matrices"]
fn other_operands_are_rounded_to_f16_before_an_epilogue_in_f32() {
    let mut traced = case("block", [2, 9, 8, 20], Layer::Residual(Mode::Frozen)).trace();
    let graph = traced.graph.with_precision(Precision::Mixed, &mut traced.variables);
    let actual = with_tile(1).compile(&graph, &traced.variables).unwrap().run(&[]).unwrap();
    let expected = reference(&graph, &traced.variables).run(&[]).unwrap();
    // f16 keeps 11 bits, so each of the two layers adds about 0.0005 of values up to 5.
    assert_close("the output", &actual[0], &expected[0], 5e-3);
    let error = (actual[0].mapv(f64::from) - &expected[0]).abs().mean().unwrap();
    assert!(error > 1e-5, "an error of {error} is f32's");
}

/// A convolution that is fitted to its own input, with this weight on the loss.
fn fitting(weight: f64) -> (Graph, Variables) {
    let mut variables = Variables::new();
    let x = variables.declare("x", [4, 8, 8, 16], Role::Statistic, UNIT);
    let conv = Conv::new(&mut variables, "conv", unbiased([16, 16], Filter::square(1, 1, 0)));
    randomize(&mut variables);
    let parameters = variables.parameters("");
    let adam = Adam::new(&mut variables, &parameters, AdamSettings::default());
    let trace = Trace::new(&variables);
    let loss = weight * mse(conv.forward(trace.variable(x)), trace.variable(x));
    let graph = trace.finish(&[adam.minimize(loss)]).unwrap();
    (graph.with_precision(Precision::Mixed, &mut variables), variables)
}

fn named(variables: &Variables, start: &str) -> oddroad::graph::Variable {
    variables.all().find(|&it| variables.name(it).starts_with(start)).unwrap()
}

/// Unscaled, these gradients would lie below the smallest f16.
#[test]
#[ignore = "needs cooperative matrices"]
fn scaling_the_loss_keeps_tiny_gradients() {
    let (graph, variables) = fitting(1e-5);
    let (mut program, mut reference) =
        (with_tile(1).compile(&graph, &variables).unwrap(), reference(&graph, &variables));
    assert_eq!(
        (program.run(&[]).unwrap()[0].sum(), reference.run(&[]).unwrap()[0].sum()),
        (0.0, 0.0)
    );
    let mean = named(&variables, "adam.mean");
    assert_close(
        "the gradient",
        &program.read(mean).unwrap(),
        &reference.read(mean).unwrap(),
        1e-3,
    );
}

#[test]
#[ignore = "needs cooperative matrices"]
fn an_overflow_skips_the_step_and_halves_the_scale_until_it_fits() {
    let (graph, variables) = fitting(1e4);
    let (weights, scale) = (named(&variables, "conv"), named(&variables, "adam.scale"));
    let mut program = with_tile(1).compile(&graph, &variables).unwrap();
    let mut skipped = 0;
    while program.run(&[]).unwrap()[0].sum() > 0.0 {
        skipped += 1;
        assert_eq!(program.read(weights).unwrap(), variables[weights]);
        assert_eq!(program.read(scale).unwrap().sum(), (65_536 >> skipped) as f32);
    }
    assert!(skipped > 3, "{skipped}");
    assert_ne!(program.read(weights).unwrap(), variables[weights]);

    let low = program.read(scale).unwrap().sum() / 4.0;
    program.write(scale, Array4::from_elem([1; 4], low).view()).unwrap();
    (1..500).for_each(|_| program.submit(&[]).unwrap());
    assert_eq!(program.read(scale).unwrap().sum(), 2.0 * low);
}

#[test]
#[ignore = "needs cooperative matrices"]
fn ganomalys_training_curve_follows_that_of_f32() {
    const STEPS: usize = 40;
    let mut variables = Variables::new();
    let narrow =
        Architecture { latent: 32, base_width: 16, max_width: 64, ..Architecture::AUTHORS };
    let model = Ganomaly::new(&mut variables, &narrow, [1, 16, 16, 3].into());
    variables.draw(&variables.parameters(""), &mut ChaCha8Rng::seed_from_u64(0));
    let step = model.training_step(&mut variables, 16, LossWeights::AUTHORS, 2e-4).unwrap();
    let graph = step.graph.clone().with_precision(Precision::Mixed, &mut variables);
    let mut mixed = Device::Gpu(mixed()).compile(&graph, &variables).unwrap();
    let mut full = Device::Cpu.compile(&step.graph, &variables).unwrap();
    let plan = mixed.on_gpu().unwrap().plan();
    let cooperative = plan.dispatches().iter().filter(|it| it.name.contains("tile mixed"));
    assert!(cooperative.map(|it| it.flops).sum::<f64>() > 0.9 * graph.flops());

    let mut curves = [vec![], vec![]];
    for turn in 0..STEPS {
        let shade = |index: usize| {
            (128.0 + 100.0 * ((index / 48 + turn + index % 3) as f32 / 3.0).sin()) as u8
        };
        let frames: Vec<_> = (0..16 * 16 * 16 * 3).map(shade).collect();
        for (curve, program) in curves.iter_mut().zip([&mut mixed, &mut full]) {
            let outputs = program.run(&[Feed::Bytes(&frames)]).unwrap();
            curve.push(step.losses(&outputs).unwrap()[0].1);
        }
    }
    let [mixed, full] = curves;
    println!("mixed {mixed:?}\nf32 {full:?}");
    assert!(full[STEPS - 1] < 0.8 * full[0]);
    for (mixed, full) in mixed.iter().zip(full) {
        approx::assert_relative_eq!(*mixed, full, max_relative = 0.05);
    }
}

#[test]
fn a_device_without_cooperative_matrices_refuses() {
    let (graph, variables) = fitting(1.0);
    assert_fails(Device::Cpu.compile(&graph, &variables).map(drop), "compute in f32");
    if let Err(error) = gpu().require(Precision::Mixed) {
        assert!(error.to_string().contains("no cooperative matrices"), "{error}");
        assert_fails(gpu().compile(&graph, &variables).map(drop), "compute in f32");
    }
}

/// The reference has no f16, so the scale must change nothing there.
#[test]
fn adam_divides_the_scale_out() {
    let (graph, mut variables) = fitting(1.0);
    let steps = [65_536.0, 1.0].map(|scale| {
        let variable = named(&variables, "adam.scale");
        variables.values_mut(variable).fill(scale);
        let mut program = reference(&graph, &variables);
        program.run(&[]).unwrap();
        program.read(named(&variables, "adam.square")).unwrap()
    });
    assert_eq!(steps[0], steps[1]);
}
