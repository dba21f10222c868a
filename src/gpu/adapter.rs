//! Finds adapters, opens one, and turns its failures into errors.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use super::{Class, Target};
use crate::{Error, Result};

/// A GPU, or a software driver, that wgpu can reach.
#[derive(Clone, Debug)]
pub struct Adapter(wgpu::Adapter);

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
    let mut adapters: Vec<_> = found.into_iter().map(Adapter).collect();
    adapters.sort_by_key(|adapter| adapter.rank_and_kind().0);
    adapters
}

impl Adapter {
    /// The name that its driver gives it.
    pub fn name(&self) -> String {
        self.0.get_info().name
    }

    /// The driver's name and version, where it reports them.
    pub fn driver(&self) -> String {
        let info = self.0.get_info();
        format!("{} {}", info.driver, info.driver_info).trim().to_owned()
    }

    /// Whether it is a GPU or a software driver.
    pub fn class(&self) -> Class {
        match self.0.get_info().device_type {
            wgpu::DeviceType::Cpu => Class::Software,
            _ => Class::Hardware,
        }
    }

    /// Opens it, with the largest buffers that it allows and no optional features.
    pub fn open(&self) -> Result<Gpu> {
        let limits = self.0.limits();
        let target = Target {
            binding_bytes: limits.max_storage_buffer_binding_size,
            buffer_bytes: limits.max_buffer_size,
            ..Target::new(self.class())
        };
        let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
        let (device, queue) = pollster::block_on(self.0.request_device(&descriptor))
            .map_err(|error| Error::Gpu(format!("cannot open {self}: {error}")))?;

        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => Fault::OutOfMemory,
                other => Fault::Other(other.to_string()),
            });
        }));
        device.set_device_lost_callback(move |_, reason| {
            on_loss.get_or_init(|| Fault::Other(format!("the device was lost ({reason})")));
        });
        Ok(Gpu { target, adapter: self.clone(), device, queue, fault })
    }

    fn rank_and_kind(&self) -> (u8, &'static str) {
        match self.0.get_info().device_type {
            wgpu::DeviceType::DiscreteGpu => (0, "discrete GPU"),
            wgpu::DeviceType::IntegratedGpu => (1, "integrated GPU"),
            wgpu::DeviceType::VirtualGpu => (2, "virtual GPU"),
            wgpu::DeviceType::Other => (3, "GPU"),
            wgpu::DeviceType::Cpu => (4, "software"),
        }
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (backend, kind) = (self.0.get_info().backend, self.rank_and_kind().1);
        write!(formatter, "{} [{backend:?}, {kind}]", self.name())
    }
}

#[derive(Debug)]
enum Fault {
    OutOfMemory,
    Other(String),
}

/// An open adapter. Clones share the device, and each has its own target.
///
/// After any failure, running out of memory included, it stays failed: open the adapter again.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// What programs on it are planned for.
    pub target: Target,
    adapter: Adapter,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    /// The first thing that went wrong. Nothing that the device gives after it is trusted.
    fault: Arc<OnceLock<Fault>>,
}

impl Gpu {
    /// The adapter that it was opened on.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.fault.get() {
            None => Ok(()),
            Some(Fault::OutOfMemory) => Err(Error::TooLarge("the GPU is out of memory".into())),
            Some(Fault::Other(cause)) => Err(Error::Gpu(cause.clone())),
        }
    }

    /// Waits until a submission has finished and its mappings are done.
    pub(super) fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout: None };
        // `poll` panics when the device fails under it.
        let polled = catch_unwind(AssertUnwindSafe(|| self.device.poll(wait)));
        self.check()?;
        let status = polled.map_err(|_| Error::Gpu("the device stopped responding".into()))?;
        status.map(drop).map_err(|error| Error::Gpu(error.to_string()))
    }

    #[expect(unsafe_code)]
    pub(super) fn shader_module(&self, name: &str, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(name), source };
        let checks = wgpu::ShaderRuntimeChecks::all(self.target.checked);
        // SAFETY: the source is composed from this crate's own files. Their loops have constant
        // bounds, their divisors are never zero, and their indices stay within bounds that
        // come from the shapes. The kernel tests run them with guard values after every tensor.
        unsafe { self.device.create_shader_module_trusted(descriptor, checks) }
    }
}
