//! Replays a plan, and brings its results back.

mod profile;

use std::collections::VecDeque;

use ndarray::{Array4, ArrayView4};

use super::layout::{View, pad, unpad};
use super::resources::{GUARD_BITS, Launch, Memory, buffer, launches};
use super::{Gpu, Plan};
use crate::graph::{Feed, Graph, Precision, Value, Variable, Variables};
use crate::{Error, Result};

/// The submissions that may be queued before the host waits for the oldest.
const MOST_IN_FLIGHT: usize = 16;

/// A graph with its variables, ready to run on a GPU.
pub struct Program {
    gpu: Gpu,
    graph: Graph,
    plan: Plan,
    memory: Memory,
    /// The launches of one run, cut into submissions.
    submissions: Vec<Vec<Launch>>,
    count_submission: Launch,
    /// The next run's submissions, encoded while the device works on the last one's.
    encoded: Vec<wgpu::CommandBuffer>,
    submitted: u32,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// The runs whose outputs have not been received, oldest first.
    pending: VecDeque<Download>,
    /// Staging buffers of runs that have been received.
    spare: Vec<Vec<wgpu::Buffer>>,
}

/// Copies on their way to the host: the count of submissions, then the views asked for.
struct Download {
    staging: Vec<wgpu::Buffer>,
    submission: wgpu::SubmissionIndex,
    submitted: u32,
}

impl Program {
    /// Plans and builds `graph`, and uploads the variables that it uses.
    pub fn new(gpu: &Gpu, graph: &Graph, variables: &Variables) -> Result<Self> {
        if graph.precision() == Precision::Mixed && gpu.own_target.matrices.is_none() {
            return Self::new(&gpu.mixed()?, graph, variables);
        }
        Self::of_plan(gpu, Plan::new(graph, &gpu.target())?, graph, variables)
    }

    fn of_plan(gpu: &Gpu, plan: Plan, graph: &Graph, variables: &Variables) -> Result<Self> {
        let memory = Memory::new(gpu, &plan)?;
        let dispatches: Vec<_> = plan.dispatches.iter().chain([&plan.count_submission]).collect();
        let mut launches = launches(gpu, &memory, &dispatches)?;
        let count_submission = launches.pop().expect("it was the last dispatch");

        let (mut submissions, mut flops) = (vec![Vec::new()], 0.0);
        for (launch, dispatch) in launches.into_iter().zip(&plan.dispatches) {
            flops += dispatch.flops;
            if flops > gpu.options.submission_flops {
                flops = dispatch.flops;
                submissions.push(Vec::new());
            }
            submissions.last_mut().expect("there is a first").push(launch);
        }

        let mut program = Self {
            gpu: gpu.clone(),
            graph: graph.clone(),
            plan,
            memory,
            submissions,
            count_submission,
            encoded: Vec::new(),
            submitted: 0,
            in_flight: VecDeque::new(),
            pending: VecDeque::new(),
            spare: Vec::new(),
        };
        program.encoded = program.encode();
        graph.data.iter().for_each(|(value, floats)| program.upload(*value, floats));
        for variable in graph.variables() {
            program.write(variable, variables[variable].view())?;
        }
        Ok(program)
    }

    /// Queues one run, without waiting for it.
    pub fn submit(&mut self, feeds: &[Feed]) -> Result<()> {
        self.feed(feeds)?;
        let mut encoded = std::mem::take(&mut self.encoded);
        self.submitted = self.submitted.wrapping_add(self.submissions.len() as u32);
        let last = encoded.pop();
        encoded.into_iter().try_for_each(|commands| self.send([commands]).map(drop))?;
        let outputs = self.graph.outputs.iter().map(|&output| self.view(output));
        let views: Vec<_> = outputs.chain(self.memory.guards.iter().copied()).collect();
        let staging = self.spare.pop().unwrap_or_default();
        let download = self.download(last, &views, staging)?;
        self.pending.push_back(download);
        self.encoded = self.encode();
        Ok(())
    }

    /// Waits for the oldest run that has not been received, and returns its outputs.
    pub fn receive(&mut self) -> Result<Option<Vec<Array4<f32>>>> {
        let Some(download) = self.pending.pop_front() else { return Ok(None) };
        let outputs = self.collect(&download, &self.graph.outputs)?;
        self.spare.push(download.staging);
        Ok(Some(outputs))
    }

    /// The values of a variable once the queued runs have finished.
    pub fn read(&mut self, variable: Variable) -> Result<Array4<f32>> {
        let value = self.graph.value_of(variable)?;
        let download = self.download(None, &[self.view(value)], Vec::new())?;
        Ok(self.collect(&download, &[value])?.remove(0))
    }

    /// Replaces the values of a variable, after the queued runs and before the next.
    pub fn write(&mut self, variable: Variable, values: ArrayView4<f32>) -> Result<()> {
        let value = self.graph.value_to_replace(variable, values.shape())?;
        self.upload(value, values.as_standard_layout().as_slice().expect("the layout is standard"));
        self.gpu.check()
    }

    /// The plan that the program replays.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    fn view(&self, value: Value) -> View {
        self.plan.values[value.0].expect("inputs, outputs and variables all have a place")
    }

    fn upload(&self, value: Value, floats: &[f32]) {
        let padded = pad(floats, self.graph.shape(value));
        self.memory.write(&self.gpu, self.view(value), bytemuck::cast_slice(&padded));
    }

    fn feed(&self, feeds: &[Feed]) -> Result<()> {
        self.graph.check_feeds(feeds)?;
        for ((input, &view), feed) in self.graph.inputs.iter().zip(&self.plan.uploads).zip(feeds) {
            match *feed {
                Feed::Floats(floats) => self.upload(input.value, floats),
                Feed::Bytes(bytes) => self.memory.write(&self.gpu, view, bytes),
            }
        }
        Ok(())
    }

    fn encode(&self) -> Vec<wgpu::CommandBuffer> {
        let encode = |launches: &Vec<Launch>| {
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            launches.iter().chain([&self.count_submission]).for_each(|it| it.encode(&mut pass));
            drop(pass);
            encoder.finish()
        };
        self.submissions.iter().map(encode).collect()
    }

    fn send(
        &mut self,
        commands: impl IntoIterator<Item = wgpu::CommandBuffer>,
    ) -> Result<wgpu::SubmissionIndex> {
        if self.in_flight.len() == MOST_IN_FLIGHT {
            self.gpu.wait(self.in_flight.pop_front().expect("the queue is full"))?;
        }
        let submission = self.gpu.queue.submit(commands);
        self.gpu.check()?;
        let submission = submission.ok_or_else(|| Error::Gpu("it refused the work".into()))?;
        self.in_flight.push_back(submission.clone());
        Ok(submission)
    }

    /// Submits `work` and then copies of `views`. `staging` is empty, or was used for the same views
    /// before.
    fn download(
        &mut self,
        work: Option<wgpu::CommandBuffer>,
        views: &[View],
        mut staging: Vec<wgpu::Buffer>,
    ) -> Result<Download> {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let count = self.plan.count_submission.bindings[0].view;
        for (index, &view) in [count].iter().chain(views).enumerate() {
            if index == staging.len() {
                let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
                staging.push(buffer(&self.gpu, view.bytes(), usage)?);
            }
            let (from, to) = (self.memory.buffer(view), &staging[index]);
            encoder.copy_buffer_to_buffer(from, view.offset(), to, 0, view.bytes());
            // A mapping that fails shows as an error when it is read.
            encoder.map_buffer_on_submit(to, wgpu::MapMode::Read, .., |_| {});
        }
        let submission = self.send(work.into_iter().chain([encoder.finish()]))?;
        Ok(Download { submission, staging, submitted: self.submitted })
    }

    /// Waits for a download of `values`. Any further views in it are guards.
    fn collect(&self, download: &Download, values: &[Value]) -> Result<Vec<Array4<f32>>> {
        self.gpu.wait(download.submission.clone())?;
        let (count, rest) = download.staging.split_first().expect("the count comes first");
        let (tensors, guards) = rest.split_at(values.len());
        if mapped(count, |words: &[u32]| words[0])? != download.submitted {
            return Err(Error::Gpu("the driver dropped part of the work".into()));
        }
        for guard in guards {
            if !mapped(guard, |words: &[u32]| words.iter().all(|&word| word == GUARD_BITS))? {
                return Err(Error::Gpu("a kernel wrote past the end of a tensor".into()));
            }
        }
        let tensor = |(staging, &value)| mapped(staging, |it| unpad(it, self.graph.shape(value)));
        tensors.iter().zip(values).map(tensor).collect()
    }
}

/// Reads a mapped staging buffer, and unmaps it.
fn mapped<T: bytemuck::Pod, R>(staging: &wgpu::Buffer, read: impl Fn(&[T]) -> R) -> Result<R> {
    let bytes = staging.get_mapped_range(..).map_err(|error| Error::Gpu(error.to_string()))?;
    let result = read(bytemuck::cast_slice(&bytes));
    drop(bytes);
    staging.unmap();
    Ok(result)
}
