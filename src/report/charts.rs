//! The charts of a report. None has more points for more frames.

use ndarray::Array2;

use super::gathering::{Dot, Frame};
use super::{Chart, Marks};
use crate::Device;
use crate::stats::{Pca, precision_recall_curve, roc_curve};

const BINS: usize = 40;
const CURVE_POINTS: usize = 600;

/// Each set's share of its frames in each bin.
pub fn histograms(sets: &[(&str, &[f32])], threshold: f32) -> Chart {
    let scores = sets.iter().flat_map(|(_, scores)| scores.iter().copied());
    let [low, high] =
        [f32::min, f32::max].map(|pick| f64::from(scores.clone().fold(threshold, pick)));
    let width = (high - low).max(1e-6 * high.abs()).max(1e-30) / BINS as f64;
    // An edge lies on the threshold, so that no bin holds both verdicts.
    let start =
        f64::from(threshold) - width * (((f64::from(threshold) - low) / width).floor() + 1.0);
    let mut chart =
        Chart::new("Scores", ["score", "% of the set's frames"]).with_threshold(0, threshold);
    for (name, scores) in sets {
        let mut shares = [0.0; BINS + 2];
        for &score in *scores {
            let bin = ((f64::from(score) - start) / width - 1e-9) as usize;
            shares[bin.min(BINS + 1)] += 100.0 / scores.len() as f64;
        }
        let edge = |bin: usize| start + width * bin as f64;
        let steps =
            shares.iter().enumerate().flat_map(|(bin, &it)| [(edge(bin), it), (edge(bin + 1), it)]);
        chart.add(
            *name,
            Marks::Area,
            [(start, 0.0)].into_iter().chain(steps).chain([(edge(BINS + 2), 0.0)]),
        );
    }
    chart
}

/// The ROC and precision-recall curves of each detector's (normal, novel) scores.
pub fn curves(detectors: &[(&str, [Vec<f32>; 2])]) -> [Chart; 2] {
    let mut roc = Chart::new(
        "ROC curve",
        ["share of normal frames flagged", "share of novel frames flagged"],
    );
    let mut precision = Chart::new("Precision and recall", ["recall", "precision"]);
    let thinned = |curve: Vec<(f64, f64)>| {
        let (last, step) = (curve.last().copied(), curve.len().div_ceil(CURVE_POINTS).max(1));
        curve.into_iter().step_by(step).chain(last)
    };
    for (name, [normal, novel]) in detectors {
        roc.add(*name, Marks::Line, thinned(roc_curve(normal, novel)));
        precision.add(*name, Marks::Line, thinned(precision_recall_curve(normal, novel)));
    }
    [roc, precision]
}

/// The dots along their own first two principal components, unless they are all alike.
pub fn components(dots: &[&Dot], groups: &[&str]) -> Option<Chart> {
    let values = dots.iter().flat_map(|dot| dot.sketch.iter().copied()).collect();
    let points = Array2::from_shape_vec((dots.len(), dots.first()?.sketch.len()), values).ok()?;
    let pca = Pca::fit(&Device::Cpu, points.view(), 2).ok()?;
    let points = pca.transform(&Device::Cpu, points.view()).ok()?;
    let along = |dot: usize, axis: usize| points.get([dot, axis]).map_or(0.0, |&it| f64::from(it));
    let mut chart =
        Chart::new("The first two principal components of the features", ["first", "second"])
            .wide(520.0);
    for (index, name) in groups.iter().enumerate() {
        let own = (0..dots.len()).filter(|&dot| dots[dot].group.min(groups.len() - 1) == index);
        chart.add_frames(name, own.map(|dot| (dot, (along(dot, 0), along(dot, 1)))));
    }
    Some(chart)
}

/// One video's scores. Where it has many frames, each point is the highest of a stretch.
pub fn timeline(name: &str, frames: &[Frame], threshold: f32) -> Chart {
    let start = frames[0].seconds.unwrap_or(0.0);
    let highest = frames.chunks(frames.len().div_ceil(2 * CURVE_POINTS)).filter_map(|stretch| {
        let frame = stretch.iter().max_by(|a, b| a.score.score.total_cmp(&b.score.score))?;
        Some((frame.seconds? - start, f64::from(frame.score.score)))
    });
    let mut chart = Chart::new(name, ["seconds", "score"]).wide(270.0).with_threshold(1, threshold);
    chart.add("score", Marks::Line, highest);
    chart
}
