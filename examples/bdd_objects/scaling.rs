//! The paper's two tables. It counts normal frames as the positives.

use oddroad::Result;
use oddroad::report::{Chart, Marks};
use oddroad::stats::Confusion;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Scores;
use crate::common::{Run, auroc_cell, print_heading};

const SHUFFLES: usize = 201;

/// Equation 11: the lowest becomes zero and the highest one.
fn min_max(scores: &[f32]) -> Vec<f32> {
    let [low, high] = [f32::min, f32::max].map(|pick| scores.iter().copied().fold(f32::NAN, pick));
    scores.iter().map(|score| (score - low) / (high - low)).collect()
}

fn accuracy(counts: Confusion) -> f64 {
    let right = counts.true_negatives + counts.true_positives;
    right as f64 / (right + counts.false_positives + counts.false_negatives) as f64
}

/// Table 1 and figure 11: all scores scaled together, and cut at 0.5.
pub fn together(all: &[Scores], run: &Run) -> Result<()> {
    let columns = [
        "Score",
        "Normal passed",
        "Normal flagged",
        "Novel passed",
        "Novel flagged",
        "F1",
        "Accuracy",
        "Precision",
        "Sensitivity",
        "AUROC",
    ];
    print_heading("Table 1", &columns);
    for Scores { name, normal, novel } in all {
        let scaled = min_max(&[&normal[..], novel].concat());
        let (normal, novel) = scaled.split_at(normal.len());
        let counts = Confusion::above(0.5, normal, novel);
        let Confusion { true_negatives: passed, false_positives: flagged, .. } = counts;
        let Confusion { false_negatives: missed, true_positives: found, .. } = counts;
        let precision = passed as f64 / (passed + missed) as f64;
        let sensitivity = passed as f64 / (passed + flagged) as f64;
        let f1 = 2.0 * precision * sensitivity / (precision + sensitivity);
        println!(
            "| `{name}` | {passed} | {flagged} | {missed} | {found} | {f1:.2} | {:.2} | {precision:.2} | {sensitivity:.2} | {} |",
            accuracy(counts),
            auroc_cell(normal, novel),
        );

        let mut chart =
            Chart::new(format!("{name}, scaled together"), ["test frame", "scaled score"]);
        let mut numbered = (0..).map(f64::from).zip(scaled.iter().map(|&score| f64::from(score)));
        chart.add("normal", Marks::Dots, numbered.by_ref().take(normal.len()));
        chart.add("novel", Marks::Dots, numbered);
        chart.add("threshold", Marks::Line, [(0.0, 0.5), (scaled.len() as f64, 0.5)]);
        run.save(&format!("scores-{name}.svg"), &chart)?;
    }
    Ok(())
}

/// Equations 12 and 13: each class scaled by its own range, and cut at the best of 0.40 to 0.55.
fn best_accuracy(normal: &[f32], novel: &[f32]) -> f64 {
    let (normal, novel) = (min_max(normal), min_max(novel));
    let at =
        |hundredths: u8| accuracy(Confusion::above(f32::from(hundredths) / 100.0, &normal, &novel));
    (40..=55).map(at).fold(0.0, f64::max)
}

/// The same, with one more normal score three ranges above the rest, and one novel three below.
fn with_outliers(normal: &[f32], novel: &[f32]) -> f64 {
    let scaled = min_max(&[normal, novel].concat());
    let (normal, novel) = scaled.split_at(normal.len());
    best_accuracy(&[normal, &[4.0]].concat(), &[novel, &[-3.0]].concat())
}

/// Table 2, beside the same step on labels that carry no information.
pub fn by_class(all: &[Scores], seed: u64) {
    let columns = [
        "Score",
        "True labels",
        "Shuffled: least",
        "median",
        "most",
        "Shuffled, with two outliers",
    ];
    print_heading("Table 2: accuracy when each class is scaled by its own range", &columns);
    for Scores { name, normal, novel } in all {
        let (mut scores, mut random) =
            ([&normal[..], novel].concat(), ChaCha8Rng::seed_from_u64(seed));
        let mut shuffled = |measure: fn(&[f32], &[f32]) -> f64| {
            let once = |_| {
                scores.shuffle(&mut random);
                100.0 * measure(&scores[..normal.len()], &scores[normal.len()..])
            };
            let mut percents: Vec<_> = (0..SHUFFLES).map(once).collect();
            percents.sort_by(f64::total_cmp);
            [0, SHUFFLES / 2, SHUFFLES - 1].map(|rank| percents[rank])
        };
        let ([least, median, most], [_, rigged, _]) =
            (shuffled(best_accuracy), shuffled(with_outliers));
        let real = 100.0 * best_accuracy(normal, novel);
        println!(
            "| `{name}` | {real:.1}% | {least:.1}% | {median:.1}% | {most:.1}% | {rigged:.1}% |"
        );
    }
}
