//! The models in `tests/models/` must open and give their scores in every later version.

use approx::assert_relative_eq;

use crate::workspace::Workspace;

#[test]
fn a_saved_model_of_each_method_gives_the_scores_that_it_did() {
    let (workspace, folder) =
        (Workspace::new(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models"));
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), workspace.path(file.file_name().to_str().unwrap())).unwrap();
    }
    let expected = workspace.text("scores.csv");
    let expected =
        csv::Reader::from_reader(expected.as_bytes()).into_deserialize().map(Result::unwrap);
    let expected: Vec<(String, String, String, String, f32, f64, bool)> = expected.collect();
    assert_eq!(expected.len(), 2 * (5 + 4 + 8));
    for (method, scorer, frame, _, score, p_value, novel) in expected {
        let run = workspace
            .run(&format!("score {method}.safetensors {frame} --scorer {scorer} --device cpu"));
        let row = run.code(0).rows().remove(0);
        assert_relative_eq!(row.score, score, max_relative = 1e-3);
        assert_eq!((row.p_value, row.novel), (p_value, novel), "{method}, {scorer}");
    }
}

#[test]
fn a_released_model_is_saved_again_without_a_change_to_its_scores() {
    let (workspace, folder) =
        (Workspace::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models"));
    for method in ["convae", "classifier", "ganomaly"] {
        let old = format!("{folder}/{method}.safetensors");
        oddroad::Detector::load(&old).unwrap().save(workspace.path("new")).unwrap();
        let score = |model| {
            workspace
                .run(&format!("score {model} {folder}/night.png --format jsonl --device cpu"))
                .code(0)
                .stdout
        };
        assert_eq!(score("new"), score(&old));
        let version =
            |model| workspace.run(&format!("info {model} --json")).json()["format_version"].clone();
        assert_eq!([version(&*old), version("new")], [1, 2]);
    }
}
