//! Runs a graph on a device and on the reference, and compares the two.

use std::sync::LazyLock;

use ndarray::{Array4, ArrayRef4};
use oddroad::gpu::Target;
use oddroad::graph::{Feed, Graph, Role, Variables};
use oddroad::{Device, cpu};

use crate::cases::Case;

/// The largest error allowed in `f32`, as a share of a tensor's largest value.
pub const TOLERANCE: f64 = 2e-5;

static GPU: LazyLock<Device> = LazyLock::new(|| {
    Device::gpu().expect("the kernel tests need an adapter; scripts/test installs a software one")
});

/// The best adapter, with outputs pre-filled with NaN and guarded, and its target adjusted.
pub fn gpu_with(adjust: impl FnOnce(&mut Target)) -> Device {
    let Device::Gpu(mut gpu) = GPU.clone() else { unreachable!("Device::gpu gives a GPU") };
    gpu.target.guarded = true;
    adjust(&mut gpu.target);
    Device::Gpu(gpu)
}

pub fn gpu() -> Device {
    gpu_with(|_| {})
}

pub fn reference(graph: &Graph, variables: &Variables) -> cpu::Program<f64> {
    cpu::Program::new(graph, variables).unwrap()
}

#[track_caller]
pub fn assert_close<T>(what: &str, actual: &ArrayRef4<T>, expected: &Array4<f64>, tolerance: f64)
where
    T: Copy + Into<f64>,
{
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
