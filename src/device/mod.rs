//! Chooses an executor, and hides which one was chosen.

mod auto;
mod program;
mod trial;
mod verdicts;

use std::fmt;
use std::io::{self, Write};

pub use auto::Auto;
pub use program::Program;
pub(crate) use trial::QUICK_TRIAL_FLOPS;

use crate::gpu::{self, Adapter, Class, Gpu};
use crate::graph::{Graph, Precision, Variables};
use crate::{Error, Result};

/// Where graphs run.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a program has one or two")]
pub enum Device {
    /// The CPU executor, in `f32`.
    Cpu,
    /// The WGSL kernels on an adapter.
    Gpu(Gpu),
    /// The best hardware GPU that works, or else the CPU executor. See [`Device::auto`].
    Auto(Auto),
}

impl Device {
    /// Opens what `--device` names: `auto`, `gpu`, `cpu`, or one of [`gpu::adapters`] by its
    /// number or by a part of its name. Warnings go to standard error.
    pub fn open(choice: &str) -> Result<Self> {
        Self::open_with(choice, |warning| drop(writeln!(io::stderr(), "warning: {warning}")))
    }

    /// Opens a device as [`open`](Self::open) does, and passes each warning to `warn` as one line.
    pub fn open_with(choice: &str, warn: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        let choice = choice.to_lowercase();
        if choice == "cpu" {
            return Ok(Self::Cpu);
        }
        let mut adapters = gpu::adapters();
        gpu::missing_nvidia_card(&adapters).into_iter().for_each(&warn);
        match choice.as_str() {
            "auto" => {
                adapters.retain(|adapter| adapter.class() == Class::Hardware);
                Ok(if adapters.is_empty() {
                    Self::Cpu
                } else {
                    Self::Auto(Auto::new(adapters, warn))
                })
            }
            "gpu" => adapters.first().ok_or_else(no_adapter)?.open().map(Self::Gpu),
            name => find_adapter(&adapters, name)?.open().map(Self::Gpu),
        }
    }

    /// The best hardware GPU or, with none, the CPU executor, which outruns a software adapter.
    ///
    /// The first time that a GPU meets a kind of network, [`compile`](Self::compile) compares it
    /// with the CPU executor, and remembers the verdict. A GPU that fails to open, compile or agree
    /// is named on standard error, and the next one takes over, or at last the CPU executor.
    pub fn auto() -> Result<Self> {
        Self::open("auto")
    }

    /// The best adapter, a software one included.
    pub fn gpu() -> Result<Self> {
        Self::open("gpu")
    }

    /// The GPU that graphs are now compiled for, or `None` for the CPU executor.
    pub fn current_gpu(&self) -> Option<Gpu> {
        match self {
            Self::Cpu => None,
            Self::Gpu(gpu) => Some(gpu.clone()),
            Self::Auto(auto) => auto.current_gpu(),
        }
    }

    /// Fails unless graphs in this precision can run here.
    pub fn require(&self, precision: Precision) -> Result<()> {
        match (precision, self.current_gpu()) {
            (Precision::F32, _) => Ok(()),
            (Precision::Mixed, Some(gpu)) => gpu.mixed().map(drop),
            (Precision::Mixed, None) => Err(Error::invalid(
                "the CPU executor cannot use mixed precision",
                "compute in f32, or on a GPU with cooperative matrices",
            )),
        }
    }

    /// Fuses a graph and prepares it to run here, on its own copy of the variables that it was
    /// traced with.
    pub fn compile(&self, graph: &Graph, variables: &Variables) -> Result<Program> {
        let graph = &graph.fused();
        let on_gpu = match self {
            Self::Cpu => None,
            Self::Gpu(gpu) => Some(Program::gpu(gpu, graph, variables)?),
            Self::Auto(auto) => auto.compile(graph, variables)?,
        };
        on_gpu.map_or_else(
            || Self::Cpu.require(graph.precision()).and_then(|()| Program::cpu(graph, variables)),
            Ok,
        )
    }

    /// Lets a smaller graph with the same operations stand in for `graph` in the comparison that
    /// [`auto`](Self::auto) makes. `smaller` is called only if that comparison is still to be made.
    pub(crate) fn vet(
        &self,
        graph: &Graph,
        smaller: impl Fn() -> Result<(Graph, Variables)>,
    ) -> Result<()> {
        if let Self::Auto(auto) = self { auto.vet(graph, smaller) } else { Ok(()) }
    }

    /// Tells [`auto`](Self::auto) how the current GPU did in a [`check`](crate::check). One that
    /// failed is passed over from then on, and one that passed gets fresh trials.
    pub fn remember_check(&self, passed: bool) {
        let Some(gpu) = self.current_gpu() else { return };
        verdicts::forget(&gpu);
        if !passed {
            let verdict = Err("it failed `oddroad check`".into());
            verdicts::remember(&gpu, verdicts::Kind::every(&gpu), verdict);
        }
    }
}

fn no_adapter() -> Error {
    Error::invalid(
        "no GPU adapter was found",
        "install a Vulkan driver (on Debian, mesa-vulkan-drivers), or compute on the CPU",
    )
}

fn find_adapter(adapters: &[Adapter], name: &str) -> Result<Adapter> {
    let named = |adapter: &&Adapter| adapter.to_string().to_lowercase().contains(name);
    let numbered = name.parse().ok().filter(|_| name.len() <= 2);
    // A longer number is a model's, as in `--device 4090`.
    let found = numbered.map_or_else(|| adapters.iter().find(named), |it: usize| adapters.get(it));
    found.cloned().ok_or_else(|| {
        Error::invalid(
            format!("there is no device {name:?}"),
            "use auto, gpu, cpu, or a number or name from `oddroad devices`",
        )
    })
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.current_gpu() {
            None => write!(formatter, "CPU executor"),
            Some(gpu) => gpu.adapter().fmt(formatter),
        }
    }
}
