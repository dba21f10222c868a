//! From `train` to `eval`, on each executor.

use approx::assert_relative_eq;
use oddroad::demo::Condition;

use crate::workspace::{TINY, Workspace};

fn train_score_and_evaluate(device: &str, other_device: &str) {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..120);
    workspace.scenes("normal", Condition::Clear, 200..240);
    workspace.scenes("novel/night", Condition::Night, 300..315);
    workspace.scenes("novel/snow/deep", Condition::Snow, 400..410);

    let options = format!("{TINY} --epochs 8 --learning-rate 0.005 --scorer reconstruction");
    let train = |model: &str| {
        let command = format!("train known --out {model} {options} --device {device}");
        workspace.run(&command).code(0).says("epoch 8/8, step 96/96: generator").says("left")
    };
    assert_eq!(train("model").stderr.contains("CPU executor"), device == "cpu");
    train("again");
    assert!(workspace.read("model") == workspace.read("again"), "one seed gave two models");

    let score =
        |device| workspace.run(&format!("score model normal novel --device {device}")).code(0);
    let (rows, other_rows) = (score(device).rows(), score(other_device).rows());
    assert_eq!((rows.len(), other_rows.len()), (65, 65));
    for (row, other) in rows.iter().zip(other_rows) {
        assert_relative_eq!(row.score, other.score, max_relative = 1e-4);
        assert_eq!(row.novel, row.p_value <= 0.05);
    }

    let evaluate = format!("eval model --normal normal --novel novel --json --device {device}");
    let figures = workspace.run(&evaluate).code(0).json();
    let auroc = figures["auroc"].as_f64().unwrap();
    assert!(auroc > 0.95 && figures["auroc_interval"][0].as_f64().unwrap() < auroc, "{figures}");
    assert!(figures["average_precision"].as_f64().unwrap() > 0.9);
    let flagged = |rows: &[crate::workspace::Row]| rows.iter().filter(|row| row.novel).count();
    assert_eq!(figures["false_alarm_rate"], flagged(&rows[..40]) as f64 / 40.0);
    assert_eq!(figures["detection_rate"], flagged(&rows[40..]) as f64 / 25.0);
    assert_eq!(figures["confusion"]["true_negatives"], 40 - flagged(&rows[..40]));
    assert_eq!(figures["kinds"]["night"]["confusion"]["true_positives"], flagged(&rows[40..55]));
    assert_eq!(figures["kinds"].as_object().unwrap().keys().collect::<Vec<_>>(), ["night", "snow"]);
}

#[test]
fn the_whole_path_runs_on_the_gpu() {
    train_score_and_evaluate("gpu", "cpu");
}

#[test]
fn the_whole_path_runs_on_the_cpu() {
    train_score_and_evaluate("cpu", "gpu");
}
