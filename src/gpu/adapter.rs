//! Opens an adapter, and turns its failures into errors.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{Class, Matrices, Options, Target};
use crate::cache::default_folder;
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

impl Adapter {
    pub(super) fn new(adapter: wgpu::Adapter) -> Self {
        Self(adapter)
    }

    /// The name that the driver gives the adapter.
    pub fn name(&self) -> String {
        self.0.get_info().name
    }

    /// The driver's name and version, where it reports them.
    pub fn driver(&self) -> String {
        let info = self.0.get_info();
        format!("{} {}", info.driver, info.driver_info).trim().to_owned()
    }

    /// Whether the adapter is treated as a GPU or as a software driver. With `ODDROAD_AS_HARDWARE=1`, every
    /// adapter is treated as a GPU, so that a machine without one can run a GPU's kernels.
    pub fn class(&self) -> Class {
        let forced = std::env::var_os("ODDROAD_AS_HARDWARE").is_some_and(|it| it == "1");
        if self.is_software() && !forced { Class::Software } else { Class::Hardware }
    }

    /// The limits and optional features that the kernels use, as pairs of a name and a value.
    pub fn features(&self) -> Vec<(&'static str, String)> {
        let (info, limits) = (self.info(), self.0.limits());
        let form = |it: &wgpu::CooperativeMatrixProperties| {
            format!(
                "{}x{}x{} {:?} to {:?}",
                it.m_size, it.n_size, it.k_size, it.ab_type, it.cr_type
            )
        };
        let forms: Vec<_> = self.0.cooperative_matrix_properties().iter().map(form).collect();
        let used = self.0.features() & (WELCOME | FOR_MIXED);
        let used: Vec<_> = used.iter_names().map(|(name, _)| name.to_lowercase()).collect();
        let list =
            |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
        vec![
            ("features", list(used)),
            (
                "subgroup",
                format!("{} to {} threads", info.subgroup_min_size, info.subgroup_max_size),
            ),
            ("matrices", list(forms)),
            (
                "workgroup memory",
                format!("{} KiB", limits.max_compute_workgroup_storage_size >> 10),
            ),
            ("largest binding", format!("{} MiB", limits.max_storage_buffer_binding_size >> 20)),
        ]
    }

    /// Opens the adapter, with the largest buffers that it allows.
    pub fn open(&self) -> Result<Gpu> {
        self.open_with(self.0.features() & WELCOME, self.0.limits())
    }

    /// Opens the adapter as the least that wgpu promises: default limits, and no optional features.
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

    pub(super) fn is_software(&self) -> bool {
        self.info().device_type == wgpu::DeviceType::Cpu
    }

    pub(super) fn info(&self) -> wgpu::AdapterInfo {
        self.0.get_info()
    }

    fn open_with(&self, features: wgpu::Features, limits: wgpu::Limits) -> Result<Gpu> {
        let (subgroups, info) = (features.contains(wgpu::Features::SUBGROUP), self.info());
        let fixed = subgroups && info.subgroup_min_size == info.subgroup_max_size;
        let own_target = Target {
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
        let (options, mixed) = (Options::default(), Arc::default());
        Ok(Gpu { options, cache_folder, own_target, adapter, device, queue, fault, mixed })
    }

    pub(super) fn rank_and_kind(&self) -> (u8, &'static str) {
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

/// An open adapter. Clones share the device, and each has its own options.
///
/// After any failure but a plan that is too large, it stays failed: open the adapter again.
///
/// The shaders run without bounds checks, and rely on what the adapter says of itself. So that can
/// be read but not changed:
///
/// ```compile_fail,E0616
/// # fn falsify(gpu: &mut oddroad::gpu::Gpu) {
/// gpu.own_target.subgroup_size = Some(8);
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Gpu {
    /// How programs on this GPU are planned, within what the adapter can do.
    pub options: Options,
    /// Where the verdicts of [`Device::auto`](crate::Device::auto) are kept between processes, and
    /// on Vulkan the compiled pipelines.
    ///
    /// It starts as `ODDROAD_CACHE`, or else `oddroad` in the user's cache folder. An empty
    /// `ODDROAD_CACHE` keeps nothing.
    pub cache_folder: Option<PathBuf>,
    /// What the adapter can do, with the default options.
    pub(super) own_target: Target,
    adapter: Adapter,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    /// The first thing that went wrong. Nothing that the device gives after it is trusted.
    fault: Arc<OnceLock<Fault>>,
    /// This adapter with cooperative matrices, or why not, once they have been asked for.
    pub(super) mixed: Arc<OnceLock<Result<Gpu, String>>>,
}

/// Two are equal if they share a device.
impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        self.device == other.device
    }
}

impl Gpu {
    /// The adapter that this GPU was opened on.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// A copy of what programs on it are planned for.
    pub fn target(&self) -> Target {
        Target { options: self.options, ..self.own_target }
    }

    /// Loses the device, as a driver's reset would, to try how a program copes.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub(crate) fn ran_out_of_memory(&self) -> bool {
        matches!(self.fault.get(), Some(Fault::OutOfMemory))
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.fault.get() {
            None => Ok(()),
            Some(Fault::OutOfMemory) => Err(Error::Gpu(
                "it ran out of memory under way; lower the batch or the size".into(),
            )),
            Some(Fault::Other(cause)) => Err(Error::Gpu(cause.clone())),
        }
    }

    /// Waits until a submission has finished and its mappings are done.
    pub(super) fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        // A software adapter can take any time, and does not hang.
        let timeout = (!self.adapter.is_software()).then_some(LONGEST_WAIT);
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
        let checks = wgpu::ShaderRuntimeChecks::all(self.options.checked);
        // SAFETY: the source is composed from this crate's own files. Their loops have constant
        // bounds, their divisors are never zero, and their indices stay within bounds that
        // come from the shapes. The kernel tests run them with guard values after every tensor.
        unsafe { self.device.create_shader_module_trusted(descriptor, checks) }
    }
}
