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
