//! What plans cost in dispatches, memory and compiling.

use std::fs;

use oddroad::Device;
use oddroad::gpu::{Class, Plan, Target};
use oddroad::graph::{Graph, Variables};
use oddroad::models::convae::{ConvAe, Network};
use oddroad::models::ganomaly::{Architecture, Ganomaly, LossWeights};

use crate::cases::SMALL;
use crate::compare::assert_matches;

pub fn ganomaly_step(side: usize, batch: usize) -> (Graph, Variables) {
    let mut variables = Variables::new();
    let model = Ganomaly::new(&mut variables, &Architecture::AUTHORS, [1, side, side, 3].into());
    let step = model.training_step(&mut variables, batch, LossWeights::AUTHORS, 2e-4).unwrap();
    (step.graph, variables)
}

fn plans(graph: &Graph) -> [Plan; 2] {
    [Class::Hardware, Class::Software]
        .map(|it| Plan::new(&graph.fused(), &Target::new(it)).unwrap())
}

#[test]
fn a_ganomaly_step_is_at_most_150_dispatches() {
    for plan in plans(&ganomaly_step(32, 64).0) {
        let names: Vec<_> = plan.dispatches().iter().map(|dispatch| &dispatch.name).collect();
        println!("{} dispatches", names.len());
        assert!(names.len() < 150, "{} and the count of the submission: {names:#?}", names.len());
    }
}

#[test]
fn planned_memory_is_within_a_third_of_what_is_alive() {
    let mut variables = Variables::new();
    let convae = ConvAe::new(&mut variables, Network::Compact, [1, 400, 640, 3].into()).unwrap();
    let convae = convae.training_step(&mut variables, 8, 1e-3).unwrap().graph;
    let others = [(32, 64), (64, 16), (32, 1), (32, 256), (45, 7)];
    let others = others.map(|(side, batch)| ganomaly_step(side, batch).0);
    for plan in others.iter().chain([&convae]).flat_map(plans) {
        let ratio = plan.bytes() as f64 / plan.live_bytes() as f64;
        println!("{} MiB, {ratio:.3} of what is alive", plan.bytes() >> 20);
        assert!((1.0..=1.3).contains(&ratio), "{ratio}");
    }
}

/// The pipeline cache and timestamps are among them.
fn with_optional_features() -> oddroad::gpu::Gpu {
    let mut gpu = oddroad::gpu::adapters()[0].open().unwrap();
    gpu.cache_folder = None;
    gpu
}

#[test]
fn a_damaged_pipeline_cache_is_replaced_and_old_ones_are_dropped() {
    let (mut gpu, folder) = (with_optional_features(), tempfile::tempdir().unwrap());
    gpu.cache_folder = Some(folder.path().into());
    let vulkan = gpu.adapter().to_string().contains("Vulkan");
    let device = Device::Gpu(gpu);
    let files = || Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()));

    assert_matches(&SMALL[0], &device);
    assert_eq!(files().len(), usize::from(vulkan));
    for file in files() {
        let mut damaged = fs::read(&file).unwrap();
        *damaged.last_mut().unwrap() ^= 1;
        fs::write(&file, &damaged).unwrap();
        let old = (0..70).map(|number| format!("{number}.pipelines"));
        for name in old.chain(["notes.txt".into()]) {
            fs::File::create(folder.path().join(name))
                .unwrap()
                .set_modified(std::time::UNIX_EPOCH)
                .unwrap();
        }
        assert_matches(&SMALL[0], &device);
        assert_ne!(fs::read(&file).unwrap(), damaged);
        assert_eq!(files().len(), 64 + 1);
        assert!(folder.path().join("notes.txt").exists());
    }
}

#[test]
fn a_profile_times_every_part_and_counts_all_the_work() {
    let traced = SMALL[0].trace();
    for device in [Device::Gpu(with_optional_features()), Device::Cpu] {
        let mut program = device.compile(&traced.graph, &traced.variables).unwrap();
        let parts = program.profile(&[]).unwrap();
        assert_eq!(parts.iter().map(|part| part.flops).sum::<f64>(), traced.graph.flops());
        assert!(parts.iter().any(|part| part.seconds > 0.0 && part.bytes > 0), "{parts:?}");
        assert!(program.run(&[]).is_ok());
    }
}
