//! Times the kernel tests' full-size cases, forward and backward together.
//!
//! `ODDROAD_DEVICE` takes what `--device` does, and is `gpu` unless set.

#[expect(dead_code, reason = "the small cases serve only the tests")]
#[path = "../kernels-tests/cases.rs"]
mod cases;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use oddroad::Device;

fn kernels(criterion: &mut Criterion) {
    let choice = std::env::var("ODDROAD_DEVICE").unwrap_or("gpu".into());
    let device = Device::open(&choice).unwrap();
    eprintln!("device: {device}");
    let mut group = criterion.benchmark_group(choice);
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for case in cases::FULL_SIZE {
        let traced = case.trace_for_timing();
        // An element is a floating-point operation for a convolution, and otherwise an input value.
        let values = case.input.iter().product::<usize>() as u64;
        group.throughput(Throughput::Elements((traced.graph.flops() as u64).max(values)));
        let mut program = None;
        group.bench_function(case.name, |bencher| {
            let compile = || device.compile(&traced.graph, &traced.variables).unwrap();
            let program = program.get_or_insert_with(compile);
            bencher.iter(|| program.run(&[]).unwrap());
        });
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
