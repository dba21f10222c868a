//! naga translates every shader variant for Vulkan, Metal and DX12.
//!
//! The results stay in `target/tmp/`, where `scripts/compile-shaders` gives them to other compilers.

use std::fs;
use std::path::{Path, PathBuf};

use naga::back::{hlsl, msl, pipeline_constants, spv};
use naga::valid::{
    Capabilities, ModuleInfo, ShaderStages, SubgroupOperationSet, ValidationFlags, Validator,
};
use naga::{Module, ShaderStage};
use oddroad::gpu::{Dispatch, Plan};

use crate::cases::FULL_SIZE;
use crate::variants::{VARIANTS, each_tile, matrix_side, uses_subgroups};

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
fn every_variant_translates_to_spirv_msl_and_hlsl() {
    let [wgsl, spirv, dxc, fxc] = ["wgsl", "spirv", "hlsl", "hlsl-fxc"].map(empty_folder);
    for (index, variant @ Dispatch { name, source, .. }) in VARIANTS.iter().enumerate() {
        let write = |folder: &Path, extension: &str, bytes: &[u8]| {
            fs::write(folder.join(format!("{index}.{extension}")), bytes).unwrap();
        };
        let (module, info) = validated(variant);
        let options = spv::Options { lang_version: (1, 3), ..Default::default() };
        let words = spv::write_vec(&module, &info, &options, None).expect(name);
        write(&spirv, "spv", bytemuck::cast_slice(&words));

        // Metal has 8x8 matrices only, and HLSL none.
        if matrix_side(variant) != Some(16) {
            let options = msl::Options { lang_version: (2, 3), ..Default::default() };
            let (_, metal) =
                msl::write_string(&module, &info, &options, &Default::default()).expect(name);
            assert!(metal.entry_point_names.iter().all(Result::is_ok), "{name} in MSL");
        }
        if matrix_side(variant).is_none() {
            let hlsl = |model| as_on_dx12(variant, &module, &info, model);
            write(&wgsl, "wgsl", source.as_bytes());
            write(&dxc, "hlsl", hlsl(hlsl::ShaderModel::V6_5).as_bytes());
            // Under FXC, wgpu offers no subgroups.
            if !uses_subgroups(variant) {
                write(&fxc, "hlsl", hlsl(hlsl::ShaderModel::V5_1).as_bytes());
            }
        }
    }
}

/// Validates a variant with no optional feature but those that it declares.
fn validated(variant @ Dispatch { name, source, .. }: &Dispatch) -> (Module, ModuleInfo) {
    let module = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(source)));
    let mut needed = Capabilities::empty();
    let for_matrices = Capabilities::SHADER_FLOAT16 | Capabilities::COOPERATIVE_MATRIX;
    needed.set(Capabilities::SUBGROUP, uses_subgroups(variant));
    needed.set(for_matrices, matrix_side(variant).is_some());
    let info = Validator::new(ValidationFlags::all(), needed)
        .subgroup_stages(ShaderStages::COMPUTE)
        .subgroup_operations(
            SubgroupOperationSet::BASIC
                | SubgroupOperationSet::ARITHMETIC
                | SubgroupOperationSet::SHUFFLE,
        )
        .validate(&module)
        .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(source)));
    (module, info)
}

/// HLSL as `load_shader` in wgpu-hal's DX12 back end writes it for an unchecked module, after a line
/// with the entry point's name.
fn as_on_dx12(
    variant: &Dispatch,
    module: &Module,
    info: &ModuleInfo,
    shader_model: hlsl::ShaderModel,
) -> String {
    let entry = Some((ShaderStage::Compute, variant.entry));
    let (module, info) =
        pipeline_constants::process_overrides(module, info, entry, &Default::default()).unwrap();
    let register = |register| hlsl::BindTarget { register, ..Default::default() };
    let bindings = module.global_variables.iter().filter_map(|(_, global)| global.binding);
    let options = hlsl::Options {
        shader_model,
        binding_map: bindings.map(|it| (it, register(it.binding))).collect(),
        fake_missing_bindings: false,
        special_constants_binding: Some(register(0)),
        zero_initialize_workgroup_memory: false,
        restrict_indexing: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let entry_point = entry.map(|(stage, name)| (stage, name.to_owned()));
    let (mut text, pipeline) =
        (String::new(), hlsl::PipelineOptions { entry_point, ..Default::default() });
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None);
    let entry = written.expect(&variant.name).entry_point_names.remove(0).expect(&variant.name);
    format!("// {entry}\n// {}\n{text}", variant.name)
}

/// Also leaves these shaders in `target/tmp/tiles/`, for a GPU vendor's compiler to look at.
#[test]
fn every_tile_fits_the_default_limits_on_a_full_size_layer() {
    let folder = empty_folder("tiles");
    let layer =
        FULL_SIZE.iter().find(|case| case.name == "conv_64_to_128").unwrap().trace().graph.fused();
    let limits = wgpu::Limits::default();
    for (tile, target) in each_tile() {
        let plan = Plan::new(&layer, &target).unwrap();
        for product in plan.dispatches().iter().filter(|dispatch| dispatch.flops > 0.0) {
            let module = naga::front::wgsl::parse_str(&product.source).unwrap();
            let globals = module.global_variables.iter().map(|(_, global)| global);
            let shared = globals.filter(|global| global.space == naga::AddressSpace::WorkGroup);
            let bytes: u32 = shared.map(|it| module.types[it.ty].inner.size(module.to_ctx())).sum();
            if tile.name().starts_with("mixed") {
                // The least that a GPU with cooperative matrices has.
                assert!(bytes <= 32 << 10);
                continue;
            }
            assert!(bytes <= limits.max_compute_workgroup_storage_size);
            assert!(
                module.entry_points[0].workgroup_size[0] <= limits.max_compute_workgroup_size_x
            );

            let pass = product.name.split(' ').next().unwrap();
            fs::write(folder.join(format!("{}-{pass}.wgsl", tile.name())), &product.source)
                .unwrap();
        }
    }
}

#[test]
fn the_variants_use_every_shader_file() {
    let shaders = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders"));
    for entry in shaders.into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
        if entry.file_name() == "arithmetic.wgsl" {
            continue; // `oddroad bench --profile` runs it, in the command's tests.
        }
        let text = fs::read_to_string(entry.path()).unwrap();
        let opening = text.lines().next().unwrap();
        let used =
            VARIANTS.iter().any(|variant| variant.source.lines().any(|line| line == opening));
        assert!(used, "no variant uses {}", entry.path().display());
    }
}
