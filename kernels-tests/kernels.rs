//! Each kernel gives the reference's values, in every form that it takes.

use oddroad::Device;
use oddroad::gpu::Tile;
use oddroad::graph::{Activation, Feed, Filter, Loss, Mean, Trace, Variables};
use oddroad::nn::Mode;

use crate::cases::{Case, FORWARD, FULL_SIZE, LOPSIDED, Layer, SMALL, case};
use crate::compare::{
    assert_close, assert_graph_matches, assert_matches, gpu, gpu_with, reference,
};

/// Ragged in rows, columns and depth, and more than one tile each way for the small tiles.
pub const RAGGED: Case = case("conv_ragged", [3, 13, 23, 37], Layer::Conv(LOPSIDED, 70));

/// `scripts/test` installs a driver if this fails.
#[test]
fn there_is_an_adapter() {
    assert!(!oddroad::gpu::adapters().is_empty());
}

#[test]
fn every_case_matches_the_reference_on_the_gpu() {
    SMALL.iter().chain(FORWARD).for_each(|case| assert_matches(case, &gpu()));
}

#[test]
fn full_size_layers_match_the_reference_on_the_gpu() {
    FULL_SIZE.iter().for_each(|case| assert_matches(case, &gpu()));
}

#[test]
fn the_benchmarks_time_all_the_work_that_is_tested() {
    for case in FULL_SIZE {
        assert_eq!(case.trace_for_timing().graph.flops(), case.trace().graph.flops());
    }
}

#[test]
fn every_case_matches_the_reference_on_the_cpu_in_f32() {
    SMALL
        .iter()
        .chain(FORWARD)
        .chain(FULL_SIZE)
        .for_each(|case| assert_matches(case, &Device::Cpu));
}

#[test]
fn every_tile_matches_the_reference_on_ragged_shapes() {
    for tile in Tile::ALL {
        assert_matches(&RAGGED, &gpu_with(|options| options.tile = Some(tile)));
    }
}

/// Here every tile divides the products exactly, so the shaders drop their edge checks.
#[test]
fn every_tile_matches_the_reference_on_whole_shapes() {
    let halve = Filter::square(2, 2, 0);
    let whole = case("conv_whole", [4, 16, 16, 256], Layer::Conv(halve, 256));
    for tile in Tile::ALL {
        assert_matches(&whole, &gpu_with(|options| options.tile = Some(tile)));
    }
}

#[test]
fn kernels_match_with_the_shader_checks_on() {
    let checked = gpu_with(|options| options.checked = true);
    let names = ["conv_uneven_phases", "batch_norm_in_blocks", "l1_of_each_frame", "cross_entropy"];
    for name in names {
        assert_matches(SMALL.iter().find(|case| case.name == name).unwrap(), &checked);
    }
}

#[test]
fn kernels_match_with_default_limits_and_no_optional_feature() {
    let mut plain = oddroad::gpu::adapters()[0].open_plain().unwrap();
    plain.options.guarded = true;
    plain.cache_folder = None;
    SMALL.iter().chain(FORWARD).for_each(|case| assert_matches(case, &Device::Gpu(plain.clone())));
}

#[test]
fn bytes_become_the_range_that_they_stand_for() {
    for shape in [[1, 1, 1, 1], [2, 3, 5, 3], [3, 7, 11, 1], [1, 9, 31, 6]] {
        let variables = Variables::new();
        let trace = Trace::new(&variables);
        let graph = trace.finish(&[trace.frames(shape, [-1.0, 1.0])]).unwrap();
        let bytes: Vec<u8> = (0..shape.iter().product()).map(|i: usize| (i * 51) as u8).collect();
        let feeds = [Feed::Bytes(&bytes)];

        let values = reference(&graph, &variables).run(&feeds).unwrap().remove(0);
        for (&value, &byte) in values.iter().zip(&bytes) {
            approx::assert_abs_diff_eq!(value, f64::from(byte) / 127.5 - 1.0, epsilon = 1e-12);
        }
        assert_graph_matches("bytes", &gpu(), &graph, &variables, &feeds);
    }
}

#[test]
fn extreme_values_keep_their_relative_precision() {
    let x = [-1e4, -80.0, -45.0, -12.0, -3.0, -2.7, 0.0, 2.7, 3.0, 12.0, 45.0, 80.0, 1e4];
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let logits = trace.input([x.len(), 1, 1, 1]);
    let loss = logits.loss(Loss::Logistic, trace.constant(logits.shape(), 1.0), Mean::OfEachFrame);
    let outputs = [logits.activate(Activation::Tanh), logits.activate(Activation::Sigmoid), loss];
    let graph = trace.finish(&outputs).unwrap();

    let expected = reference(&graph, &variables).run(&[Feed::Floats(&x)]).unwrap();
    for device in [gpu(), Device::Cpu] {
        let actual = device.compile(&graph, &variables).unwrap().run(&[Feed::Floats(&x)]).unwrap();
        for (&actual, &expected) in actual.iter().flatten().zip(expected.iter().flatten()) {
            let actual = f64::from(actual);
            approx::assert_relative_eq!(actual, expected, max_relative = 1e-4, epsilon = 1e-36);
        }
    }
}

#[test]
fn activations_pass_a_nan_on() {
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let x = trace.input([1, 1, 1, 1]);
    let outputs = [Activation::Relu, Activation::LeakyRelu(0.2)].map(|it| x.activate(it));
    let graph = trace.finish(&outputs).unwrap();
    for device in [gpu(), Device::Cpu] {
        let outputs = device.compile(&graph, &variables).unwrap().run(&[Feed::Floats(&[f32::NAN])]);
        assert!(outputs.unwrap().iter().flatten().all(|value| value.is_nan()), "on {device}");
    }
}

#[test]
fn the_first_of_equal_values_wins_a_pooling_window() {
    let (variables, windows) = (Variables::new(), Filter::square(2, 2, 0));
    let trace = Trace::new(&variables);
    let x = trace.data([1, 2, 2, 1], [-3.0, -1.0, -1.0, -1.0]);
    let graph = trace.finish(&[x.max_pool(windows).max_unpool(x, windows)]).unwrap();
    for device in [gpu(), Device::Cpu] {
        let outputs = device.compile(&graph, &variables).unwrap().run(&[]).unwrap();
        assert_eq!(outputs[0].as_slice().unwrap(), [0.0, -1.0, 0.0, 0.0]);
    }
}

/// The textbook `mean(x²) - mean(x)²` is wrong by a tenth here.
#[test]
fn batch_norm_survives_a_large_mean() {
    let mut traced = case("offset", [4, 30, 30, 3], Layer::BatchNorm(Mode::Training)).trace();
    let x = traced.variables.parameters("x")[0];
    traced.variables.values_mut(x).mapv_inplace(|value| value + 1000.0);
    let expected = reference(&traced.graph, &traced.variables).run(&[]).unwrap();
    for device in [gpu(), Device::Cpu] {
        let actual = device.compile(&traced.graph, &traced.variables).unwrap().run(&[]).unwrap();
        // Near 1000 the spacing of f32 is 6e-5, which bounds how well the mean can be held.
        assert_close("the output", &actual[0], &expected[0], 1e-4);
    }
}
