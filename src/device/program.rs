//! A compiled graph, with one interface for both executors.

use std::collections::VecDeque;

use ndarray::{Array4, ArrayView4};

use crate::gpu::{self, Gpu};
use crate::graph::{Feed, Graph, Variable, Variables};
use crate::{Result, Timing, cpu};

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
    pub(super) fn cpu(graph: &Graph, variables: &Variables) -> Result<Self> {
        let executor = Executor::Cpu(Box::new(cpu::Program::new(graph, variables)?), [].into());
        Ok(Self { executor, variables: graph.variables().collect() })
    }

    pub(super) fn gpu(gpu: &Gpu, graph: &Graph, variables: &Variables) -> Result<Self> {
        let executor = Executor::Gpu(Box::new(gpu::Program::new(gpu, graph, variables)?));
        Ok(Self { executor, variables: graph.variables().collect() })
    }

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

    /// The GPU program, or `None` on the CPU.
    pub fn on_gpu(&self) -> Option<&gpu::Program> {
        if let Executor::Gpu(program) = &self.executor { Some(program) } else { None }
    }

    /// The most memory that the program's tensors have taken.
    pub fn peak_bytes(&self) -> u64 {
        match &self.executor {
            Executor::Cpu(program, _) => program.bytes(),
            Executor::Gpu(program) => program.plan().bytes(),
        }
    }
}
