//! naga translates every shader variant for Vulkan, Metal and DX12.

use std::collections::HashSet;
use std::path::Path;

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ShaderStages, SubgroupOperationSet, ValidationFlags, Validator};
use oddroad::gpu::{Class, Dispatch, Matrices, Plan, Target, Tile};

use crate::cases::{FORWARD, FULL_SIZE, SMALL};
use crate::kernels::RAGGED;
use crate::plans::ganomaly_step;

/// As on NVIDIA, on AMD and on Apple.
fn cooperative_tiles() -> impl Iterator<Item = Tile> {
    let forms = [(16, 32, false), (16, 64, true), (8, 32, false)].into_iter();
    forms.flat_map(|(side, largest_subgroup, round_first)| {
        Tile::cooperative(Class::Hardware, Matrices { side, largest_subgroup, round_first })
    })
}

/// The dispatches of every case, of every tile, and of a training step.
fn variants() -> Vec<Dispatch> {
    let hardware = Target::new(Class::Hardware);
    let step = ganomaly_step(16, 2).0;
    let others = [
        (step.clone(), hardware),
        (step, Target { subgroups: true, ..hardware }),
        (RAGGED.trace().graph, Target { subgroup_size: Some(8), ..Target::new(Class::Software) }),
    ];

    let cases = SMALL.iter().chain(FORWARD).map(|case| (case.trace().graph, hardware));
    let tiles = Tile::ALL.into_iter().chain(cooperative_tiles());
    let tiles = tiles.map(|tile| (RAGGED.trace().graph, Target { tile: Some(tile), ..hardware }));
    let mut seen = HashSet::new();
    let mut variants = Vec::new();
    for (graph, target) in cases.chain(tiles).chain(others) {
        let plan = Plan::new(&graph.fused(), &target).unwrap();
        let new = |it: &&Dispatch| seen.insert((it.source.clone(), it.entry));
        variants
            .extend(plan.dispatches().iter().chain([plan.submission_end()]).filter(new).cloned());
    }
    variants
}

/// Also leaves the SPIR-V in `target/tmp/spirv/`, for `spirv-val`.
#[test]
fn every_variant_translates_to_spirv_msl_and_hlsl() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("spirv");
    std::fs::create_dir_all(&folder).unwrap();
    for (index, Dispatch { name, source, .. }) in variants().into_iter().enumerate() {
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));
        // Only three files need an optional feature.
        let cooperative = source.contains("enable wgpu_cooperative_matrix");
        let mut needed = Capabilities::empty();
        needed
            .set(Capabilities::SUBGROUP, cooperative || source.contains("subgroup_invocation_id"));
        needed.set(Capabilities::SHADER_FLOAT16 | Capabilities::COOPERATIVE_MATRIX, cooperative);
        let info = Validator::new(ValidationFlags::all(), needed)
            .subgroup_stages(ShaderStages::COMPUTE)
            .subgroup_operations(
                SubgroupOperationSet::BASIC
                    | SubgroupOperationSet::ARITHMETIC
                    | SubgroupOperationSet::SHUFFLE,
            )
            .validate(&module)
            .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));

        let options = spv::Options { lang_version: (1, 3), ..Default::default() };
        let words = spv::write_vec(&module, &info, &options, None).expect(&name);
        std::fs::write(folder.join(format!("{index}.spv")), bytemuck::cast_slice(&words)).unwrap();

        if source.contains("coop_mat16x16") {
            continue; // Metal has 8x8 matrices only, and HLSL none.
        }
        let options = msl::Options { lang_version: (2, 3), ..Default::default() };
        let (_, metal) =
            msl::write_string(&module, &info, &options, &Default::default()).expect(&name);
        assert!(metal.entry_point_names.iter().all(Result::is_ok), "{name} in MSL");

        if cooperative {
            continue;
        }
        let (mut text, options, pipeline) = (String::new(), Default::default(), Default::default());
        let direct3d =
            hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None);
        assert!(
            direct3d.expect(&name).entry_point_names.iter().all(Result::is_ok),
            "{name} in HLSL"
        );
    }
}

/// Also leaves these shaders in `target/tmp/tiles/`, for a GPU vendor's compiler to look at.
#[test]
fn every_tile_fits_the_default_limits_on_a_full_size_layer() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tiles");
    std::fs::create_dir_all(&folder).unwrap();
    let layer =
        FULL_SIZE.iter().find(|case| case.name == "conv_64_to_128").unwrap().trace().graph.fused();
    let limits = wgpu::Limits::default();
    for tile in Tile::ALL.into_iter().chain(cooperative_tiles()) {
        let plan =
            Plan::new(&layer, &Target { tile: Some(tile), ..Target::new(tile.class) }).unwrap();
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
            std::fs::write(folder.join(format!("{}-{pass}.wgsl", tile.name())), &product.source)
                .unwrap();
        }
    }
}

#[test]
fn the_variants_use_every_shader_file() {
    let variants = variants();
    let shaders = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders"));
    for entry in shaders.into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
        if entry.file_name() == "arithmetic.wgsl" {
            continue; // `oddroad bench --profile` runs it, in the command's tests.
        }
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let opening = text.lines().next().unwrap();
        let used =
            variants.iter().any(|variant| variant.source.lines().any(|line| line == opening));
        assert!(used, "no variant uses {}", entry.path().display());
    }
}
