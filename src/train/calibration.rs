//! Collects scorers' signals on frames that they were not fitted on.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::events::{Event, Reporter};
use crate::data::Frames;
use crate::detector::{Inference, Network, Signals, Stages, batch_for, require_finite};
use crate::graph::Tensor;
use crate::pipeline::{Explanation, Outputs};
use crate::stats::Colours;
use crate::{Device, Result};

/// One network's signals and heat maps, gathered frame by frame in any order.
#[derive(Default)]
pub struct Collector {
    signals: BTreeMap<&'static str, BTreeMap<u32, Vec<f32>>>,
    /// The mean and the highest cell of each map.
    levels: [Vec<f32>; 2],
}

/// The signals of each scorer of `stages`, and then the heat map if one of them gives the network's.
pub fn trace_all<'t>(
    network: &Network,
    stages: &Stages,
    frames: Option<Tensor<'t>>,
    outputs: &Outputs<'t>,
) -> Result<Vec<Tensor<'t>>> {
    let names = stages.names();
    let evidence = stages.trace(&names, frames, outputs, &network.framing)?;
    let explainer = network.stages.explaining(Explanation::Map).map(|scorer| scorer.name());
    let map = names
        .iter()
        .zip(&evidence)
        .find(|(name, _)| Some(**name) == explainer)
        .and_then(|it| it.1.map);
    Ok(evidence.iter().map(|evidence| evidence.signals).chain(map).collect())
}

impl Collector {
    /// Takes one frame's row of each tensor from [`trace_all`].
    pub fn add(&mut self, frame: usize, stages: &Stages, rows: &[&[f32]]) -> Result<()> {
        for ((scorer, _), row) in stages.scorers.iter().zip(rows) {
            require_finite(row)?;
            self.signals.entry(scorer.name()).or_default().insert(frame as u32, row.to_vec());
        }
        if let Some(map) = rows.get(stages.scorers.len()) {
            self.levels[0].push(map.iter().sum::<f32>() / map.len() as f32);
            self.levels[1].push(map.iter().copied().fold(0.0, f32::max));
        }
        Ok(())
    }

    pub fn signals(&self, network: &Network) -> BTreeMap<&'static str, Signals> {
        let matrix = |name, rows: &BTreeMap<u32, Vec<f32>>| {
            let values: Vec<_> = rows.values().flatten().copied().collect();
            let values = Array2::from_shape_vec((rows.len(), values.len() / rows.len()), values);
            Signals {
                frames: rows.keys().copied().collect(),
                values: values.expect("rows are equally long"),
                columns: network.stages.signals(name),
            }
        };
        self.signals.iter().map(|(&name, rows)| (name, matrix(name, rows))).collect()
    }

    /// Stores the signals, and a scale for the maps' colours on which a typical known frame is cold on
    /// average, and its highest cell lies a third of the way up.
    pub fn finish(self, network: &mut Network) {
        network.calibration = self.signals(network);
        let [mean, highest] = self.levels.map(|mut values| {
            values.sort_by(f32::total_cmp);
            values.get(values.len() / 2).copied()
        });
        let scale = |(mean, highest): (f32, f32)| {
            [mean, (3.0 * highest - 2.0 * mean).max(2.0 * f32::EPSILON + 1.25 * mean)]
        };
        network.map_scale = mean.zip(highest).map(scale);
    }
}

/// Scores held-out frames with every scorer of every network. Returns the frames' mean colours.
pub fn calibrate(
    device: &Device,
    networks: &mut [Network],
    frames: &dyn Frames,
    reporter: &mut Reporter,
) -> Result<Colours> {
    reporter.report(Event::Calibrating(frames.count()))?;
    let mut pass = Inference::new(
        device,
        networks,
        batch_for(networks, frames.count()),
        |index, frames, outputs| {
            trace_all(&networks[index], &networks[index].stages, Some(frames), outputs)
        },
    )?;
    let (mut collectors, mut colours) =
        (Vec::from_iter(networks.iter().map(|_| Collector::default())), Vec::new());
    pass.stream_frames(frames, |index, rows| {
        let Some(rows) = reporter.readable(rows)? else { return Ok(()) };
        colours.push(Colours::of_frame(rows.pixels[0], networks[0].settings.format.grey));
        let mut each = collectors.iter_mut().zip(&*networks).zip(&rows.outputs);
        each.try_for_each(|((collector, network), rows)| {
            collector.add(index, &network.stages, rows)
        })
    })?;
    if colours.is_empty() {
        return Err(crate::Error::unreadable(frames.origin(), "the held-out frames are gone"));
    }
    collectors.into_iter().zip(networks).for_each(|(collector, network)| collector.finish(network));
    Ok(Colours::fit(&colours))
}
