//! Work past the limits of one binding, one grid, one loop and one submission.

use oddroad::gpu::{Class, Options, Plan, Target, Tile};
use oddroad::graph::{Activation, Feed, Filter, Init, Loss, Mean, Role, Trace, Variables};
use oddroad::nn::{Conv, Mode};
use oddroad::{Device, Error};

use crate::cases::{Case, FORWARD, LOPSIDED, Layer, UNIT, case, randomize, unbiased};
use crate::compare::{assert_graph_matches, assert_matches, gpu, gpu_with};

const DEFAULT_BINDING: u64 = 128 << 20;

fn plan(case: &Case, device: &Device) -> Plan {
    let Device::Gpu(gpu) = device else { panic!("only a GPU has plans") };
    Plan::new(&case.trace().graph.fused(), &gpu.target()).unwrap()
}

/// The convolution's output is a single frame of 137 MiB.
#[test]
fn a_tensor_above_128_mib_is_split_across_bindings() {
    let mut variables = Variables::new();
    let x = variables.declare("x", [1, 1499, 1501, 1], Role::Filter, UNIT);
    let conv = Conv::new(&mut variables, "conv", unbiased([1, 16], Filter::square(1, 1, 0)));
    randomize(&mut variables);
    let trace = Trace::new(&variables);
    let y = conv.forward(trace.variable(x));
    assert!(4 * y.shape().size() as u64 > DEFAULT_BINDING);
    let loss = y.loss(Loss::Product, y.detach(), Mean::OfBatch);
    let outputs = [&[y, loss], &loss.gradients(&variables.parameters(""))[..]].concat();

    let device = gpu_with(|options| options.binding_bytes = DEFAULT_BINDING);
    assert_graph_matches("137 MiB", &device, &trace.finish(&outputs).unwrap(), &variables, &[]);
}

#[test]
fn a_grid_above_65535_workgroups_is_folded() {
    let frames =
        case("many frames", [70_001, 1, 1, 3], Layer::Loss(Loss::Square, Mean::OfEachFrame));
    assert!(plan(&frames, &gpu()).dispatches().iter().any(|dispatch| dispatch.grid[1] > 1));
    assert_matches(&frames, &gpu());

    // This has a tile for every four pixels.
    let layer = Layer::Conv(Filter::square(1, 1, 0), 1);
    let tiles = case("many tiles", [1, 516, 516, 1], layer);
    let flat = Tile::ALL.into_iter().find(|tile| tile.name() == "software-4x64");
    let device = gpu_with(|options| options.tile = flat);
    assert!(plan(&tiles, &device).dispatches().iter().any(|dispatch| dispatch.grid[1] > 1));
    assert_matches(&tiles, &device);
}

/// Lavapipe 22 ends a thread's loops after 65,535 turns, without a word.
#[test]
fn sums_over_500000_terms_are_whole() {
    let long = [1, 709, 709, 1];
    for layer in [
        Layer::Conv(Filter::square(1, 1, 0), 2),
        Layer::BatchNorm(Mode::Training),
        Layer::Loss(Loss::Square, Mean::OfBatch),
    ] {
        assert_matches(&case("long sum", long, layer), &gpu());
    }
    let deep = Layer::Conv(Filter::square(1, 1, 0), 2);
    assert_matches(&case("deep product", [2, 1, 1, 500_001], deep), &gpu());
}

#[test]
fn every_kernel_can_be_split_at_unaligned_places() {
    let tight = gpu_with(|options| options.binding_bytes = 12_000);
    for layer in [
        Layer::Conv(LOPSIDED, 9),
        Layer::Deconv(Filter::square(3, 1, 1), 3, [13, 11]),
        Layer::BatchNorm(Mode::Training),
        Layer::Activation(Activation::Sigmoid),
        Layer::Loss(Loss::Absolute, Mean::OfEachFrame),
        Layer::CrossEntropy,
        Layer::Residual(Mode::Training),
        Layer::Residual(Mode::Frozen),
        Layer::Bias([1, 1, 1, 9]),
        Layer::MaxPool(Filter::square(3, 2, 1)),
        Layer::MaxUnpool(Filter::square(2, 2, 0), [27, 22]),
    ] {
        let case = case("split", [3, 13, 11, 9], layer);
        assert!(plan(&case, &tight).dispatches().len() > plan(&case, &gpu()).dispatches().len());
        assert_matches(&case, &tight);
    }
    assert_matches(&case("split phases", [3, 13, 11, 17], Layer::Conv(LOPSIDED, 9)), &tight);

    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let graph = trace.finish(&[trace.frames([5, 19, 23, 3], [0.0, 1.0])]).unwrap();
    let bytes: Vec<u8> = (0..5 * 19 * 23 * 3).map(|index| (index % 251) as u8).collect();
    assert_graph_matches("split bytes", &tight, &graph, &variables, &[Feed::Bytes(&bytes)]);
}

#[test]
fn the_forward_kernels_can_be_split_too() {
    for (name, bytes) in [
        ("standardize", 600),
        ("mean_of_pixels", 12_000),
        ("shift_in", 2600),
        ("shift_out", 2600),
        ("attention", 7200),
        ("smallest_of_pixels", 2000),
        ("smallest_of_frames", 12_000),
    ] {
        let case = FORWARD.iter().find(|case| case.name == name).unwrap();
        let tight = gpu_with(|options| options.binding_bytes = bytes);
        assert!(
            plan(case, &tight).dispatches().len() > plan(case, &gpu()).dispatches().len(),
            "{name}"
        );
        assert_matches(case, &tight);
    }
    let attention = FORWARD.iter().find(|case| case.name == "attention_wide").unwrap();
    assert_matches(attention, &gpu_with(|options| options.submission_flops = 5e6));
}

#[test]
fn the_memory_of_attention_is_only_that_of_its_operands() {
    let long = case("long", [1, 64, 64, 8], Layer::Forward(|[q, k, v]| q.attend(k, v, 2))).trace();
    for device in [gpu(), Device::Cpu] {
        let bytes = device.compile(&long.graph, &long.variables).unwrap().peak_bytes();
        assert!(bytes < 6 * 4 * 64 * 64 * 8, "{bytes} bytes on {device}");
    }
}

#[test]
fn long_work_is_cut_into_short_submissions() {
    let case = case("cut", [4, 24, 24, 3], Layer::Conv(Filter::square(3, 2, 1), 4));
    let allowed = case.trace().graph.flops() / 5.0;
    let device = gpu_with(|options| options.submission_flops = allowed);
    assert!(plan(&case, &device).dispatches().iter().all(|dispatch| dispatch.flops <= allowed));
    assert_matches(&case, &device);
}

#[test]
fn what_cannot_be_split_is_refused() {
    let graph =
        case("wide", [1, 4, 4, 64], Layer::Conv(Filter::covering([4, 4]), 64)).trace().graph;
    let usual = Options::default();
    for small in
        [Options { binding_bytes: 65_536, ..usual }, Options { buffer_bytes: 65_536, ..usual }]
    {
        let target = Target::new(Class::Hardware).with_options(small);
        assert!(matches!(Plan::new(&graph, &target), Err(Error::TooLarge(_))));
    }
}

#[test]
fn tensors_that_are_never_alive_together_share_memory() {
    let mut variables = Variables::new();
    let x = variables.declare("x", [1, 64, 64, 4], Role::Filter, Init::Constant(0.5));
    let trace = Trace::new(&variables);
    let chain = (0..20).fold(trace.variable(x), |x, _| x.log_softmax());
    let graph = trace.finish(&[chain]).unwrap();

    let pooled = gpu_with(|options| options.guarded = false);
    let tensor_bytes = 4 * chain.shape().size() as u64;
    for device in [&pooled, &Device::Cpu] {
        let mut program = device.compile(&graph, &variables).unwrap();
        program.run(&[]).unwrap();
        assert_eq!(program.peak_bytes() / tensor_bytes, 3, "on {device}");
        assert_graph_matches("chain", device, &graph, &variables, &[]);
    }
}
