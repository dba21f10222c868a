//! Finds adapters, opens one, and turns its failures into errors.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::cache::default_folder;
use super::{Class, Matrices, Target};
use crate::{Error, Result};

/// Taken where the adapter has them. No kernel in `f32` needs any.
const WELCOME: wgpu::Features = wgpu::Features::SUBGROUP
    .union(wgpu::Features::TIMESTAMP_QUERY)
    .union(wgpu::Features::PIPELINE_CACHE);
const FOR_MIXED: wgpu::Features = wgpu::Features::SUBGROUP
    .union(wgpu::Features::SHADER_F16)
    .union(wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

/// A GPU that has not finished its queue after this long has hung.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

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

    /// Opens it, with the largest buffers that it allows.
    pub fn open(&self) -> Result<Gpu> {
        self.open_with(self.0.features() & WELCOME, self.0.limits())
    }

    /// Opens it as the least that wgpu promises: default limits, and no optional features.
    pub fn open_plain(&self) -> Result<Gpu> {
        self.open_with(wgpu::Features::empty(), wgpu::Limits::default())
    }

    /// Opens it with cooperative matrices, if it says that it has them.
    pub(super) fn open_for_mixed(&self) -> Result<Gpu> {
        self.open_with(self.0.features() & WELCOME | FOR_MIXED, self.0.limits())
    }

    /// The forms that its cooperative matrices may take, the fastest first.
    pub(super) fn claimed_matrices(&self) -> Vec<Matrices> {
        use wgpu::CooperativeScalarType::{F16, F32};
        let properties = self.0.cooperative_matrix_properties();
        let claimed = |&side: &u32| {
            self.0.features().contains(FOR_MIXED)
                && properties.iter().any(|it| {
                    [it.m_size, it.n_size, it.k_size] == [side; 3]
                        && (it.ab_type, it.cr_type, it.saturating_accumulation) == (F16, F32, false)
                })
        };
        let largest_subgroup = self.0.get_info().subgroup_max_size as usize;
        let forms = |side| {
            [false, true].map(|round_first| Matrices {
                side: side as usize,
                largest_subgroup,
                round_first,
            })
        };
        [16, 8].into_iter().filter(claimed).flat_map(forms).collect()
    }

    pub(super) fn info(&self) -> wgpu::AdapterInfo {
        self.0.get_info()
    }

    fn open_with(&self, features: wgpu::Features, limits: wgpu::Limits) -> Result<Gpu> {
        let (subgroups, info) = (features.contains(wgpu::Features::SUBGROUP), self.info());
        let fixed = subgroups && info.subgroup_min_size == info.subgroup_max_size;
        let target = Target {
            binding_bytes: limits.max_storage_buffer_binding_size,
            buffer_bytes: limits.max_buffer_size,
            subgroups,
            subgroup_size: info.subgroup_max_size.try_into().ok().filter(|_| fixed),
            ..Target::new(self.class())
        };
        let mut descriptor = wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: limits,
            ..Default::default()
        };
        if features.contains(FOR_MIXED) {
            // SAFETY: cooperative matrices are the one experimental feature that is asked for. Only
            // `cooperative.wgsl` uses them, in a form that the adapter lists.
            #[expect(unsafe_code)]
            let enabled = unsafe { wgpu::ExperimentalFeatures::enabled() };
            descriptor.experimental_features = enabled;
        }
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
        let (adapter, cache_folder) = (self.clone(), default_folder());
        Ok(Gpu { target, cache_folder, adapter, device, queue, fault, mixed: Arc::default() })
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
/// After any failure but a plan that is too large, it stays failed: open the adapter again.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// What programs on it are planned for.
    pub target: Target,
    /// Where compiled pipelines are kept between processes, on back ends that can (Vulkan).
    ///
    /// It starts as `ODDROAD_CACHE`, or else `oddroad` in the user's cache folder. An empty
    /// `ODDROAD_CACHE` keeps nothing.
    pub cache_folder: Option<PathBuf>,
    adapter: Adapter,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    /// The first thing that went wrong. Nothing that the device gives after it is trusted.
    fault: Arc<OnceLock<Fault>>,
    /// The same adapter with cooperative matrices, or why not, once they have been asked for.
    pub(super) mixed: Arc<OnceLock<Result<Gpu, String>>>,
}

impl Gpu {
    /// The adapter that it was opened on.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// Loses the device, as a driver's reset would, to try how a program copes.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.fault.get() {
            None => Ok(()),
            Some(Fault::OutOfMemory) => {
                Err(Error::Gpu("it ran out of memory under way; lower --batch or --size".into()))
            }
            Some(Fault::Other(cause)) => Err(Error::Gpu(cause.clone())),
        }
    }

    /// Waits until a submission has finished and its mappings are done.
    pub(super) fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        // A software adapter can take any time, and does not hang.
        let timeout = (self.adapter.class() == Class::Hardware).then_some(LONGEST_WAIT);
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout };
        // `poll` panics when the device fails under it.
        let polled = catch_unwind(AssertUnwindSafe(|| self.device.poll(wait)));
        if !matches!(polled, Ok(Ok(_))) {
            self.fault.get_or_init(|| Fault::Other("the device stopped responding".into()));
        }
        self.check()
    }

    /// `saved` must have come from a pipeline cache.
    #[expect(unsafe_code)]
    pub(super) fn pipeline_cache(&self, saved: Option<&[u8]>) -> wgpu::PipelineCache {
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data: saved, fallback: true };
        // SAFETY: the one caller passes what `get_data` gave, from a folder of the user's own, after
        // verifying its checksum. wgpu drops data from another driver or device.
        unsafe { self.device.create_pipeline_cache(&descriptor) }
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
