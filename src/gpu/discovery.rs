//! Finds the adapters, and notices a card that is missing from them.

use std::path::Path;

use super::Adapter;

const NVIDIA: u32 = 0x10de;

/// The adapters that can run the kernels, best first.
///
/// wgpu's own variables apply: `WGPU_BACKEND` limits the back ends, and `WGPU_VALIDATION=1` turns
/// on the driver's validation layer.
pub fn adapters() -> Vec<Adapter> {
    let descriptor = wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut found = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    let compute = wgpu::DownlevelFlags::COMPUTE_SHADERS;
    found.retain(|adapter| adapter.get_downlevel_capabilities().flags.contains(compute));
    let mut adapters: Vec<_> = found.into_iter().map(Adapter::new).collect();
    adapters.sort_by_key(|adapter| adapter.rank_and_kind().0);
    adapters
}

/// A warning with the remedy, if NVIDIA's Linux driver offers a card that is not among `adapters`.
pub fn missing_nvidia_card(adapters: &[Adapter]) -> Option<&'static str> {
    let listed = adapters.iter().any(|adapter| adapter.info().vendor == NVIDIA);
    let looked = wgpu::Backends::from_env().is_none_or(|it| it.contains(wgpu::Backends::VULKAN));
    (looked && !listed && Path::new("/dev/nvidiactl").exists()).then_some(
        "there is an NVIDIA card, but Vulkan does not show it; install libvulkan1 and libegl1, and \
         in a container put `graphics` in NVIDIA_DRIVER_CAPABILITIES",
    )
}
