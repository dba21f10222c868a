//! Chooses an executor, and hides which one was chosen.

use std::collections::VecDeque;
use std::fmt;

use ndarray::{Array4, ArrayView4};

use crate::gpu::{self, Adapter, Class, Gpu};
use crate::graph::{Feed, Graph, Precision, Variable, Variables};
use crate::{Error, Result, Timing, cpu};

/// Where graphs run.
#[derive(Clone, Debug)]
pub enum Device {
    /// The CPU executor, in `f32`.
    Cpu,
    /// The WGSL kernels on an adapter.
    Gpu(Gpu),
}

impl Device {
    /// Opens what `--device` names: `auto`, `gpu`, `cpu`, or one of [`gpu::adapters`] by its
    /// number or by a part of its name.
    pub fn open(choice: &str) -> Result<Self> {
        match choice.to_lowercase().as_str() {
            "auto" => Self::auto(),
            "gpu" => Self::gpu(),
            "cpu" => Ok(Self::Cpu),
            name => Ok(Self::Gpu(find_adapter(name)?.open()?)),
        }
    }

    /// The best hardware GPU or, with none, the CPU executor, which outruns a software adapter.
    pub fn auto() -> Result<Self> {
        let hardware = gpu::adapters().into_iter().find(|it| it.class() == Class::Hardware);
        hardware.map_or(Ok(Self::Cpu), |adapter| adapter.open().map(Self::Gpu))
    }

    /// The best adapter, a software one included.
    pub fn gpu() -> Result<Self> {
        let best = gpu::adapters().into_iter().next().ok_or_else(|| {
            Error::invalid(
                "no GPU adapter was found",
                "install a Vulkan driver (on Debian, mesa-vulkan-drivers), or use --device cpu",
            )
        })?;
        best.open().map(Self::Gpu)
    }

    /// Fails unless graphs in this precision can run here.
    pub fn require(&self, precision: Precision) -> Result<()> {
        match (self, precision) {
            (_, Precision::F32) => Ok(()),
            (Self::Gpu(gpu), Precision::Mixed) => gpu.mixed().map(drop),
            (Self::Cpu, Precision::Mixed) => Err(Error::invalid(
                "the CPU executor cannot use mixed precision",
                "use --precision f32, or a GPU with cooperative matrices",
            )),
        }
    }

    /// Fuses a graph and prepares it to run here, on its own copy of the variables that it was
    /// traced with.
    pub fn compile(&self, graph: &Graph, variables: &Variables) -> Result<Program> {
        self.require(graph.precision())?;
        let graph = &graph.fused();
        let executor = match self {
            Self::Cpu => Executor::Cpu(Box::new(cpu::Program::new(graph, variables)?), [].into()),
            Self::Gpu(gpu) => Executor::Gpu(Box::new(gpu::Program::new(gpu, graph, variables)?)),
        };
        Ok(Program { executor, variables: graph.variables().collect() })
    }
}

fn find_adapter(name: &str) -> Result<Adapter> {
    let adapters = gpu::adapters();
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
        match self {
            Self::Cpu => write!(formatter, "CPU executor"),
            Self::Gpu(gpu) => gpu.adapter().fmt(formatter),
        }
    }
}

/// A graph that is planned once and run many times.
///
/// [`submit`](Self::submit) and [`receive`](Self::receive) let the host prepare a run while the
/// device works on those before it.
pub struct Program {
    executor: Executor,
    variables: Vec<Variable>,
}

enum Executor {
    /// With the outputs that have not been received.
    Cpu(Box<cpu::Program<f32>>, VecDeque<Vec<Array4<f32>>>),
    Gpu(Box<gpu::Program>),
}

impl Program {
    /// Runs the graph and returns its outputs. Those of earlier runs not yet received are dropped.
    pub fn run(&mut self, feeds: &[Feed]) -> Result<Vec<Array4<f32>>> {
        self.submit(feeds)?;
        let mut latest = Vec::new();
        while let Some(outputs) = self.receive()? {
            latest = outputs;
        }
        Ok(latest)
    }

    /// Starts a run, with one feed for each input in the order that they were traced.
    pub fn submit(&mut self, feeds: &[Feed]) -> Result<()> {
        match &mut self.executor {
            Executor::Cpu(program, pending) => program.run(feeds).map(|it| pending.push_back(it)),
            Executor::Gpu(program) => program.submit(feeds),
        }
    }

    /// The outputs of the oldest run not yet received, or `None` if there is no such run.
    pub fn receive(&mut self) -> Result<Option<Vec<Array4<f32>>>> {
        match &mut self.executor {
            Executor::Cpu(_, pending) => Ok(pending.pop_front()),
            Executor::Gpu(program) => program.receive(),
        }
    }

    /// The values of a variable after every run so far.
    pub fn read(&mut self, variable: Variable) -> Result<Array4<f32>> {
        match &mut self.executor {
            Executor::Cpu(program, _) => program.read(variable),
            Executor::Gpu(program) => program.read(variable),
        }
    }

    /// Copies the values after every run so far into `variables`, for each that the graph uses.
    pub fn store(&mut self, variables: &mut Variables) -> Result<()> {
        let used: Vec<_> = variables.all().filter(|it| self.variables.contains(it)).collect();
        used.into_iter().try_for_each(|variable| {
            self.read(variable).map(|values| variables.values_mut(variable).assign(&values))
        })
    }

    /// Replaces the values of a variable, from the next run on.
    pub fn write(&mut self, variable: Variable, values: ArrayView4<f32>) -> Result<()> {
        match &mut self.executor {
            Executor::Cpu(program, _) => program.write(variable, values),
            Executor::Gpu(program) => program.write(variable, values),
        }
    }

    /// Runs the graph once and times each part. The outputs are dropped.
    pub fn profile(&mut self, feeds: &[Feed]) -> Result<Vec<Timing>> {
        match &mut self.executor {
            Executor::Cpu(program, _) => program.profile(feeds),
            Executor::Gpu(program) => program.profile(feeds),
        }
    }

    /// What it is on a GPU.
    pub fn on_gpu(&self) -> Option<&gpu::Program> {
        if let Executor::Gpu(program) = &self.executor { Some(program) } else { None }
    }

    /// The most memory that its tensors have taken.
    pub fn peak_bytes(&self) -> u64 {
        match &self.executor {
            Executor::Cpu(program, _) => program.bytes(),
            Executor::Gpu(program) => program.plan().bytes(),
        }
    }
}
