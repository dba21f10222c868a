//! Says beforehand what pretrained networks will download, and about how long they will take.

use std::time::{Duration, Instant};

use super::BANK_PATCHES;
use super::events::Event;
use super::faults::SIMULATED_FRAMES;
use super::run::Training;
use crate::data::Frames;
use crate::detector::{Network, NetworkSettings};
use crate::graph::{Trace, Variables};
use crate::pipeline::{Needs, Published};
use crate::{Device, Error, Result};

/// Less work than this takes two cores a few seconds, and is not worth timing the device for.
const LEAST_FLOPS: f64 = 5e11;
/// The rows, depth and columns of the product that times the device: one of SigLIP's layers.
const PRODUCT: [usize; 3] = [784, 768, 3072];
/// A whole network runs at about this share of that product's rate.
const RATE_SHARE: f64 = 0.8;
/// The work of embedding a text, as a share of a frame's.
const TEXT_SHARE: f64 = 0.3;
/// The frames that time the decoding.
const TIMED_FRAMES: usize = 3;

impl Training<'_> {
    /// Reports an [`Event::Plan`], if any network is pretrained. The time is left out if another network
    /// has epochs to run, since its steps report their own.
    pub(super) fn report_plan(&mut self, frames: &dyn Frames) -> Result<()> {
        let count = frames.count() + self.calibration.map_or(0, |given| given.count());
        let (mut downloads, mut flops, mut decoded) = (Vec::new(), 0.0, count);
        let pretrained =
            Vec::from_iter(self.settings.networks.iter().filter(|it| it.schedule.is_none()));
        for settings in &pretrained {
            let method = &settings.method;
            let is_given = self.start.iter().any(|it| it.settings.method.name() == method.name());
            let published = method.published().filter(|_| !is_given);
            downloads.extend(
                published.map(|it| (it.name, it.bytes_to_download())).filter(|it| it.1 > 0),
            );

            published.map_or(Ok(()), require_memory)?;

            let simulates = settings.kept_scorers().any(|scorer| scorer.learns_from_faults());
            let simulated = if simulates { SIMULATED_FRAMES } else { 0 };
            let texts: usize = settings.kept_scorers().map(|scorer| scorer.texts().len()).sum();
            flops += flops_of_frame(settings)?
                * ((count + simulated) as f64 + TEXT_SHARE * texts as f64);
            decoded += simulated;
        }
        if pretrained.is_empty() {
            return Ok(());
        }
        let mut duration = None;
        if flops >= LEAST_FLOPS && !self.settings.networks.iter().any(NetworkSettings::trains) {
            let computing =
                Duration::from_secs_f64(flops / (RATE_SHARE * flops_a_second(self.device)?));
            let (start, formats) = (Instant::now(), self.settings.formats());
            (0..TIMED_FRAMES)
                .for_each(|it| drop(frames.prepared(it * frames.count() / TIMED_FRAMES, &formats)));
            let turns = decoded as f64 / (TIMED_FRAMES * rayon::current_num_threads()) as f64;
            duration = Some(computing + start.elapsed().mul_f64(turns));
        }
        self.reporter.report(Event::Plan { downloads, duration })
    }
}

/// The file and the weights that are read from it are in memory at once.
fn require_memory(Published { name, weights, .. }: Published) -> Result<()> {
    crate::memory::require(2 * weights.bytes, &format!("reading {name}")).map_err(|error| {
        Error::invalid(error.first_line(), "free some memory, or train the method resnet alone")
    })
}

/// The operations in a network's pass over one frame, and in the search for its patches in the folds.
fn flops_of_frame(settings: &NetworkSettings) -> Result<f64> {
    let network = Network::declare(settings, Vec::new())?;
    let trace = Trace::new(&network.variables);
    let outputs = network.forward(&trace, 1).1;
    let searches = settings
        .in_use
        .iter()
        .filter_map(|name| settings.scorer(name))
        .any(|it| it.needs() == Needs::Patches);
    let searched = outputs.patches.filter(|_| searches).map_or(0, |patches| patches.shape().size());
    Ok(trace.finish(&[outputs.features])?.flops() + 2.0 * (searched * BANK_PATCHES) as f64)
}

fn flops_a_second(device: &Device) -> Result<f64> {
    let ([rows, depth, columns], variables) = (PRODUCT, Variables::new());
    let trace = Trace::new(&variables);
    let [x, weights] = [rows, columns].map(|count| trace.constant([count, 1, 1, depth], 0.5));
    let graph = trace.finish(&[x.mix_channels(weights).mean_of_channels()])?;
    let mut program = device.compile(&graph, &variables)?;
    let mut shortest = Duration::MAX;
    for _ in 0..3 {
        let start = Instant::now();
        program.run(&[])?;
        shortest = shortest.min(start.elapsed());
    }
    Ok(graph.flops() / shortest.as_secs_f64().max(1e-6))
}
