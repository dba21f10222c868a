//! Calibrates a pretrained network on all the known frames: each fold is scored with PCA and scorers
//! that were fitted on the other folds. The network does not run again.

use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::calibration::{Collector, trace_all};
use super::events::{Event, Reporter};
use super::feature_bank::NetworkFeatures;
use crate::detector::{Network, Stages};
use crate::graph::{Feed, Shape, Trace, Variables};
use crate::pipeline::{Needs, Outputs, Scorer};
use crate::{Device, Result};

/// The most frames in a run, and the most values that they may hold.
const LARGEST_BATCH: usize = 512;
const BATCH_VALUES: usize = 1 << 19;

/// Adds to `collector` the signals of these fitted scorers on each frame of the feature bank.
pub fn score_folds(
    device: &Device,
    (network, extracted): (&Network, &NetworkFeatures),
    scorers: &[Arc<dyn Scorer>],
    fold_of: &[usize],
    collector: &mut Collector,
    reporter: &mut Reporter,
) -> Result<()> {
    for fold in std::collections::BTreeSet::from_iter(fold_of.iter().copied()) {
        let (rows, others): (Vec<_>, Vec<_>) =
            (0..fold_of.len()).partition(|&row| fold_of[row] == fold);
        let others = extracted.of_rows(&others);
        let Stages { pca, scorers } = Stages::fit(
            device,
            network.settings.components,
            scorers,
            others.known_points(&network.texts),
        )?;
        let (on_patches, on_features) =
            scorers.into_iter().partition(|it| it.0.needs() == Needs::Patches);

        let mut score = |stages: Stages, frames: Vec<(usize, &[f32])>| {
            score(device, (network, extracted), &stages, &frames, collector, reporter)
        };
        score(
            Stages { pca, scorers: on_features },
            rows.iter().map(|&row| (row, &[][..])).collect(),
        )?;
        let whole = extracted.patches.iter().filter(|it| fold_of[it.0] == fold);
        score(
            Stages { pca: None, scorers: on_patches },
            whole.map(|it| (it.0, &it.1[..])).collect(),
        )?;
        rows.iter().try_for_each(|_| reporter.report(Event::Frame))?;
    }
    Ok(())
}

/// Scores frames of the feature bank, each given by its row and, if the scorers need them, its patches.
fn score(
    device: &Device,
    (network, extracted): (&Network, &NetworkFeatures),
    stages: &Stages,
    frames: &[(usize, &[f32])],
    collector: &mut Collector,
    reporter: &Reporter,
) -> Result<()> {
    let Some(&(_, first)) = frames.first().filter(|_| !stages.scorers.is_empty()) else {
        return Ok(());
    };
    let (features, patches) = network.shapes();
    let patches = patches.filter(|_| !first.is_empty());
    let batch =
        (BATCH_VALUES / (features.size() + first.len())).clamp(1, LARGEST_BATCH).min(frames.len());
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let input = |shape| trace.input(Shape { batch, ..shape });
    let outputs = Outputs::new(input(features));
    let statistics = Some(Shape::vector(extracted.statistics.ncols())).filter(|it| it.size() > 0);
    let outputs = Outputs {
        patches: patches.map(input),
        statistics: Vec::from_iter(statistics.map(input)),
        ..outputs
    };
    let mut program =
        device.compile(&trace.finish(&trace_all(network, stages, None, &outputs)?)?, &variables)?;

    for chunk in frames.chunks(batch) {
        reporter.cancel.check()?;
        // The last frame fills a short batch.
        let padded = (0..batch).map(|index| chunk[index.min(chunk.len() - 1)]);
        let rows_of = |all: &Array2<f32>| {
            Vec::from_iter(padded.clone().flat_map(|(row, _)| all.row(row)).copied())
        };
        let whole = Vec::from_iter(padded.clone().map(|(_, patches)| patches)).concat();
        let inputs = [rows_of(&extracted.features), whole, rows_of(&extracted.statistics)];
        let feeds =
            inputs.iter().filter(|values| !values.is_empty()).map(|values| Feed::Floats(values));
        let results = program.run(&Vec::from_iter(feeds))?;
        for (index, &(row, _)) in chunk.iter().enumerate() {
            let rows = results
                .iter()
                .map(|it| it.index_axis(Axis(0), index).to_slice().expect("it is contiguous"));
            collector.add(row, stages, &rows.collect::<Vec<_>>())?;
        }
    }
    Ok(())
}
