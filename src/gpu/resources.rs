//! Builds a plan's buffers, pipelines and bind groups on a device.

use std::collections::HashMap;

use rayon::prelude::*;

use super::cache::Cache;
use super::layout::{QUAD_BYTES, View};
use super::plan::Life;
use super::{Dispatch, Gpu, Plan};
use crate::{Error, Result};

/// The quads after each tensor of a guarded program.
const GUARD_QUADS: usize = 64;
/// A NaN that arithmetic does not produce, so that even a stray write of a NaN is seen.
pub(super) const GUARD_BITS: u32 = 0x7fc0_5afe;

/// A dispatch that is ready to encode.
pub(super) struct Launch {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    grid: [u32; 2],
}

impl Launch {
    pub fn encode(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(self.grid[0], self.grid[1], 1);
    }
}

/// A plan's allocations.
pub(super) struct Memory {
    /// By the number of the plan's buffer; those that share an allocation are clones.
    buffers: Vec<wgpu::Buffer>,
    /// The guard values after each buffer, if there are any.
    pub guards: Vec<View>,
}

impl Memory {
    pub fn new(gpu: &Gpu, plan: &Plan) -> Result<Self> {
        if gpu.adapter().is_software() {
            crate::memory::require(plan.bytes(), "the work")?;
        }
        let guard_quads = if gpu.options.guarded { GUARD_QUADS } else { 0 };
        let usage = wgpu::BufferUsages::STORAGE
            | wgpu::BufferUsages::COPY_SRC
            | wgpu::BufferUsages::COPY_DST;
        let allocate =
            |quads: &usize| buffer(gpu, ((quads + guard_quads) * QUAD_BYTES) as u64, usage);
        let allocations = plan.allocations.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let buffers = plan.homes.iter().map(|&home| allocations[home].clone()).collect();

        let mut memory = Self { buffers, guards: Vec::new() };
        for (buffer, planned) in plan.buffers.iter().enumerate().filter(|_| gpu.options.guarded) {
            let start = if planned.life == Life::Lasting { planned.quads } else { 0 };
            let poisoned = View { buffer, start, quads: planned.quads + GUARD_QUADS - start };
            memory.write(
                gpu,
                poisoned,
                bytemuck::cast_slice(&vec![GUARD_BITS; 4 * poisoned.quads]),
            );
            memory.guards.push(View { buffer, start: planned.quads, quads: GUARD_QUADS });
        }
        Ok(memory)
    }

    pub fn buffer(&self, view: View) -> &wgpu::Buffer {
        &self.buffers[view.buffer]
    }

    /// Writes at the start of `view`, before whatever is submitted next.
    pub fn write(&self, gpu: &Gpu, view: View, bytes: &[u8]) {
        // wgpu copies whole words.
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        gpu.queue.write_buffer(self.buffer(view), view.offset(), words);
        if !rest.is_empty() {
            let mut last = [0; 4];
            last[..rest.len()].copy_from_slice(rest);
            gpu.queue.write_buffer(self.buffer(view), view.offset() + words.len() as u64, &last);
        }
    }

    /// A binding that ends where a guard starts takes the guard in, since a driver may drop
    /// accesses outside the binding and so hide them.
    fn binding(&self, gpu: &Gpu, view: View) -> wgpu::BindingResource<'_> {
        let guard = self.guards.get(view.buffer).filter(|it| it.start == view.start + view.quads);
        let bytes =
            (view.bytes() + guard.map_or(0, |it| it.bytes())).min(gpu.target().binding_limit());
        wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: self.buffer(view),
            offset: view.offset(),
            size: wgpu::BufferSize::new(bytes),
        })
    }
}

pub(super) fn buffer(gpu: &Gpu, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    // Caught here, a lack of memory leaves the device fit for a smaller plan.
    let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    let buffer = gpu.device.create_buffer(&descriptor);
    match pollster::block_on(scope.pop()) {
        Some(_) => Err(Error::TooLarge("the GPU is out of memory".into())),
        None => gpu.check().map(|()| buffer),
    }
}

/// Prepares these dispatches. Equal shaders are compiled once, and different ones in parallel.
pub(super) fn launches(
    gpu: &Gpu,
    memory: &Memory,
    dispatches: &[&Dispatch],
) -> Result<Vec<Launch>> {
    let distinct: HashMap<_, _> =
        dispatches.iter().map(|it| ((&it.source, it.entry), it)).collect();
    let cache = Cache::open(gpu, dispatches);
    let compile = |dispatch| pipeline(gpu, dispatch, cache.as_ref().map(|it| &it.pipelines));
    // OpenGL has one context, and wgpu panics on a thread that waits long for it.
    let in_a_task =
        if gpu.adapter().info().backend == wgpu::Backend::Gl { distinct.len() } else { 1 };
    let tasks = Vec::from_iter(distinct).into_par_iter().with_min_len(in_a_task);
    let pipelines: HashMap<_, _> = tasks.map(|(key, dispatch)| (key, compile(dispatch))).collect();
    gpu.check()?;
    cache.into_iter().for_each(Cache::save);

    let launch = |dispatch: &&Dispatch| {
        let (pipeline, layout) = &pipelines[&(&dispatch.source, dispatch.entry)];
        let entries = (0..).zip(&dispatch.bindings).map(|(binding, bound)| wgpu::BindGroupEntry {
            binding,
            resource: memory.binding(gpu, bound.view),
        });
        let bind_group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(&dispatch.name),
            layout,
            entries: &entries.collect::<Vec<_>>(),
        });
        Launch { pipeline: pipeline.clone(), bind_group, grid: dispatch.grid }
    };
    let launches = dispatches.iter().map(launch).collect();
    gpu.check().map(|()| launches)
}

fn pipeline(
    gpu: &Gpu,
    dispatch: &Dispatch,
    cache: Option<&wgpu::PipelineCache>,
) -> (wgpu::ComputePipeline, wgpu::BindGroupLayout) {
    let entries =
        (0..).zip(&dispatch.bindings).map(|(binding, bound)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: !bound.written },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
    let bindings = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries.collect::<Vec<_>>(),
    });
    let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&bindings)],
        ..Default::default()
    });
    let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(&dispatch.name),
        layout: Some(&layout),
        module: &gpu.shader_module(&dispatch.name, &dispatch.source),
        entry_point: Some(dispatch.entry),
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: gpu.options.checked,
            ..Default::default()
        },
        cache,
    });
    (pipeline, bindings)
}
