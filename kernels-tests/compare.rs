//! Runs a graph on a device and on the reference, and compares the two.

use std::sync::LazyLock;

use ndarray::{Array, Array2, ArrayRef, Dimension};
use oddroad::gpu::Options;
use oddroad::graph::{Feed, Graph, Role, Variables};
use oddroad::{Device, cpu};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::cases::Case;

/// The largest error allowed in `f32`, as a share of a tensor's largest value.
pub const TOLERANCE: f64 = 2e-5;

/// `ODDROAD_TEST_PLAIN` keeps it to wgpu's default limits and no optional feature.
static GPU: LazyLock<Device> = LazyLock::new(|| {
    let adapters = oddroad::gpu::adapters();
    let best =
        adapters.first().expect("the kernel tests need an adapter; scripts/test installs one");
    let plain = std::env::var_os("ODDROAD_TEST_PLAIN").is_some();
    Device::Gpu(if plain { best.open_plain() } else { best.open() }.unwrap())
});

/// The best adapter, with outputs pre-filled with NaN and guarded, and its options adjusted.
pub fn gpu_with(adjust: impl FnOnce(&mut Options)) -> Device {
    let Device::Gpu(mut gpu) = GPU.clone() else { unreachable!("Device::gpu gives a GPU") };
    gpu.options.guarded = true;
    gpu.cache_folder = None;
    adjust(&mut gpu.options);
    Device::Gpu(gpu)
}

pub fn gpu() -> Device {
    gpu_with(|_| {})
}

pub fn reference(graph: &Graph, variables: &Variables) -> cpu::Program<f64> {
    cpu::Program::new(graph, variables).unwrap()
}

#[track_caller]
pub fn assert_close<T: Copy + Into<f64>, D: Dimension>(
    what: &str,
    actual: &ArrayRef<T, D>,
    expected: &Array<f64, D>,
    tolerance: f64,
) {
    assert_eq!(actual.dim(), expected.dim(), "{what}");
    let scale = expected.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    for ((index, &expected), &actual) in expected.indexed_iter().zip(actual) {
        let actual: f64 = actual.into();
        assert!(
            approx::abs_diff_eq!(actual, expected, epsilon = tolerance * scale),
            "{what} at {index:?}: {actual} is not {expected}, in values up to {scale}",
        );
    }
}

/// One run gives the reference's outputs and running statistics.
#[track_caller]
pub fn assert_graph_matches(
    name: &str,
    device: &Device,
    graph: &Graph,
    variables: &Variables,
    feeds: &[Feed],
) {
    let mut program = device.compile(graph, variables).unwrap();
    let mut reference = reference(graph, variables);
    let (actual, expected) = (program.run(feeds).unwrap(), reference.run(feeds).unwrap());
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert_close(&format!("{name} on {device}, output {index}"), actual, expected, TOLERANCE);
    }
    for variable in graph.variables().filter(|&it| variables.role(it) == Role::Statistic) {
        let what = format!("{name} on {device}, {}", variables.name(variable));
        let (actual, expected) = (program.read(variable), reference.read(variable));
        assert_close(&what, &actual.unwrap(), &expected.unwrap(), TOLERANCE);
    }
}

#[track_caller]
pub fn assert_matches(case: &Case, device: &Device) {
    let traced = case.trace();
    assert_graph_matches(&format!("{case:?}"), device, &traced.graph, &traced.variables, &[]);
}

/// Seeded points from a unit normal distribution.
pub fn normal_points(seed: u64, shape: (usize, usize)) -> Array2<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn(shape, || random.sample(StandardNormal))
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(outcome: oddroad::Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}
