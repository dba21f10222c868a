//! Times each dispatch of a run by the device's own clock.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::{Program, mapped};
use crate::gpu::resources::buffer;
use crate::gpu::{Gpu, Plan};
use crate::graph::{Feed, Graph, Variables};
use crate::{Error, Result, Timing};

/// The launches whose timestamps fit one query set.
const MOST_TIMED: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

impl Program {
    /// A program of about this many floating-point operations, all multiply-adds on registers.
    pub fn arithmetic(gpu: &Gpu, flops: f64) -> Result<Self> {
        let plan = Plan::arithmetic(&gpu.target(), flops)?;
        Self::of_plan(gpu, plan, &Graph::default(), &Variables::new())
    }

    /// The host's time to encode one run.
    pub fn time_to_encode(&self) -> Duration {
        let start = Instant::now();
        let _commands = self.encode();
        start.elapsed()
    }

    /// Runs once, after any queued runs, and times each dispatch. The outputs are dropped.
    pub fn profile(&mut self, feeds: &[Feed]) -> Result<Vec<Timing>> {
        if !self.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            let problem = format!("{} has no timestamps", self.gpu.adapter());
            return Err(Error::invalid(problem, "measure without a profile"));
        }
        self.feed(feeds)?;
        let mut seconds = Vec::new();
        for submission in 0..self.submissions.len() {
            let launches = self.submissions[submission].len();
            for first in (0..launches).step_by(MOST_TIMED) {
                seconds.extend(self.time(submission, first..launches.min(first + MOST_TIMED))?);
            }
        }
        let timings = self.plan.dispatches.iter().zip(seconds).map(|(dispatch, seconds)| Timing {
            name: dispatch.name.clone(),
            seconds,
            flops: dispatch.flops,
            bytes: dispatch.bytes(),
        });
        Ok(timings.collect())
    }

    /// Each launch gets a pass of its own, since Apple's GPUs have no timestamps inside one.
    fn time(&mut self, submission: usize, launches: Range<usize>) -> Result<Vec<f64>> {
        use wgpu::BufferUsages as Usages;
        let (device, count) = (&self.gpu.device, 2 * launches.len() as u32);
        let ty = wgpu::QueryType::Timestamp;
        let queries = device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count });
        let mut encoder = device.create_command_encoder(&Default::default());
        for (launch, index) in self.submissions[submission][launches].iter().zip(0..) {
            let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set: &queries,
                beginning_of_pass_write_index: Some(2 * index),
                end_of_pass_write_index: Some(2 * index + 1),
            });
            let pass = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            launch.encode(&mut encoder.begin_compute_pass(&pass));
        }
        let bytes = u64::from(count * wgpu::QUERY_SIZE);
        let resolved = buffer(&self.gpu, bytes, Usages::QUERY_RESOLVE | Usages::COPY_SRC)?;
        let staging = buffer(&self.gpu, bytes, Usages::MAP_READ | Usages::COPY_DST)?;
        encoder.resolve_query_set(&queries, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &staging, 0, bytes);
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., |_| {});
        let sent = self.send([encoder.finish()])?;
        self.gpu.wait(sent)?;

        let tick = 1e-9 * f64::from(self.gpu.queue.get_timestamp_period());
        mapped(&staging, |ticks: &[[u64; 2]]| {
            ticks.iter().map(|&[start, end]| tick * end.saturating_sub(start) as f64).collect()
        })
    }
}
