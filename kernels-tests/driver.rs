//! The adapter's own compiler takes every shader variant. Nothing is run, so under
//! `scripts/compilers/on-gpu` this tries the compilers of GPUs that are not there.

use rayon::prelude::*;
use wgpu::{CooperativeScalarType, Features};

use crate::variants::{VARIANTS, matrix_side, uses_subgroups};

#[test]
#[ignore = "for scripts/test-back-ends"]
#[expect(unsafe_code)]
fn the_driver_compiles_every_variant() {
    let flags = wgpu::InstanceFlags::empty();
    let descriptor = wgpu::InstanceDescriptor {
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(descriptor.with_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let wanted =
        Features::SUBGROUP | Features::SHADER_F16 | Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        // SAFETY: nothing is dispatched.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    };
    let (device, _) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();

    let has_matrices = |side| {
        adapter.cooperative_matrix_properties().iter().any(|it| {
            [it.m_size, it.n_size, it.k_size] == [side; 3]
                && (it.ab_type, it.cr_type)
                    == (CooperativeScalarType::F16, CooperativeScalarType::F32)
        })
    };
    let possible = VARIANTS.iter().filter(|variant| {
        matrix_side(variant).is_none_or(has_matrices)
            && (device.features().contains(Features::SUBGROUP) || !uses_subgroups(variant))
    });
    let possible: Vec<_> = possible.collect();
    // wgpu panics on any error that is not captured.
    possible.par_iter().for_each(|variant| {
        let (label, source) =
            (Some(&*variant.name), wgpu::ShaderSource::Wgsl((&variant.source).into()));
        let (module, unchecked) = (
            wgpu::ShaderModuleDescriptor { label, source },
            wgpu::ShaderRuntimeChecks::unchecked(),
        );
        let _pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            // SAFETY: nothing is dispatched.
            module: &unsafe { device.create_shader_module_trusted(module, unchecked) },
            entry_point: Some(variant.entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
    });
    let (name, compiled) = (adapter.get_info().name, possible.len());
    let left_out = VARIANTS.len() - compiled;
    println!("{name}: {compiled} variants compile; {left_out} others need what it lacks");
    assert!(compiled > left_out);
}
