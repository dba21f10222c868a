//! `oddroad score`

use std::process::Stdio;

use oddroad::demo::Condition;

use crate::workspace::{Row, Workspace};

fn with_frames(count: u64) -> Workspace {
    let workspace = Workspace::with_model();
    workspace.scenes("new", Condition::Clear, 0..count);
    workspace
}

#[test]
fn rows_come_in_input_order_and_folders_in_natural_order() {
    let workspace = with_frames(11);
    let run = workspace.run("score model new/7.png new --device cpu").code(0).says("of 12 frames");
    assert!(run.stdout.starts_with("path,frame,score,p_value,novel,camera,time,why\nnew/7.png,,"));
    let expected: Vec<_> = [7].into_iter().chain(0..11).map(|it| format!("new/{it}.png")).collect();
    assert_eq!(run.paths(), expected);
}

#[test]
fn json_lines_hold_what_the_csv_does() {
    let workspace = with_frames(3);
    let csv = workspace.run("score model new --device cpu").code(0);
    let lines = workspace.run("score model new --format jsonl --device cpu").code(0).stdout;
    let rows: Vec<Row> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows, csv.rows());

    for (name, expected) in [("scores.csv", csv.stdout), ("scores.jsonl", lines)] {
        assert_eq!(
            workspace.run(&format!("score model new --out {name} --device cpu")).code(0).stdout,
            ""
        );
        assert_eq!(workspace.read(name), expected.as_bytes());
    }
}

#[test]
fn each_scorer_can_be_chosen_after_training() {
    let workspace = with_frames(1);
    let score = |option| {
        workspace.run(&format!("score model new {option} --device cpu")).code(0).rows()[0].score
    };
    assert_eq!(score(""), score("--scorer latent"));
    for option in ["--scorer same-encoder", "--scorer reconstruction", "--scorer discriminator"] {
        assert_ne!(score(""), score(option));
    }
}

#[test]
fn names_stay_text() {
    let workspace = with_frames(1);
    let names = ["=1+1.png", "@sum.png", "Straße 7, Nacht.png"];
    names.iter().for_each(|name| workspace.write(name, workspace.read("new/0.png")));
    let run = workspace.pipe(&names.join("\n"), "score model - --device cpu").code(0);
    assert_eq!(run.paths(), ["./=1+1.png", "./@sum.png", names[2]]);
}

#[test]
fn an_output_never_replaces_an_input() {
    let workspace = with_frames(1);
    workspace.write("list.txt", "new/0.png");
    for out in ["model", "./list.txt", "new/../new/0.png"] {
        let before = workspace.read(out);
        workspace
            .run(&format!("score model list.txt --out {out}"))
            .code(1)
            .says("one of the inputs");
        assert_eq!(workspace.read(out), before);
    }
}

#[test]
fn a_slip_in_the_options_costs_no_picture_model_or_result() {
    let workspace = with_frames(2);
    workspace.write("other", workspace.read("model"));
    workspace.write("old.csv", "path,frame,score,p_value,novel\nold.png,,1,1,false\n");
    workspace.write("empty.png", "");
    workspace.write("drive.mp4", "a video");
    for (out, data, code) in [
        ("new/0.png", "new/1.png", 1),
        ("other", "new", 1),
        ("drive.mp4", "new", 1),
        ("old.csv", "empty.png", 3),
    ] {
        let before = workspace.read(out);
        workspace.run(&format!("score model --out {out} {data} --device cpu")).code(code);
        assert!(workspace.read(out) == before, "{out} was replaced");
    }
    workspace.run("score new model").code(1).says("the model before the frames");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let workspace = with_frames(3);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = workspace.command("score model new --device cpu");
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success());
    assert_eq!(output.stderr, b"device: CPU executor\n");

    assert!(command.args(["--report", "page.html"]).output().unwrap().status.success());
    assert!(workspace.text("page.html").contains("of 3 frames"));
}

#[cfg(target_os = "linux")]
#[test]
fn standard_output_by_name_adds_to_the_file_that_it_leads_to() {
    let workspace = with_frames(1);
    workspace.write("all.csv", "earlier\n");
    workspace
        .run_after("true", "score model new --device cpu --out /dev/stdout >> all.csv")
        .code(0);
    assert!(workspace.text("all.csv").starts_with("earlier\npath,"));
}

#[test]
fn a_file_that_is_not_a_whole_model_is_refused_by_name() {
    let workspace = with_frames(1);
    let model = workspace.read("model");
    let edited = |from: &str, to: &str| {
        let at = model.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        [&model[..at], to.as_bytes(), &model[at + from.len()..]].concat()
    };
    let mut flipped = model.clone();
    flipped[model.len() - 100] ^= 1;
    for (bytes, cause) in [
        (Vec::new(), "is not a model"),
        (workspace.read("new/0.png"), "is not a model"),
        (model[..model.len() / 2].to_vec(), "cut short"),
        (flipped, "checksum"),
        (edited(r#"format_version\":2"#, r#"format_version\":7"#), "upgrade oddroad"),
        (edited(r#"alarm_rate\":0.05"#, r#"alarm_rate\":0.25"#), "checksum"),
        (edited(r#""oddroad""#, r#""pytorch""#), "no oddroad settings"),
    ] {
        workspace.write("suspect", bytes);
        workspace.run("score suspect new").code(1).says("the model suspect").says(cause);
    }
}

#[test]
fn features_are_a_numpy_matrix_with_a_row_for_each_score() {
    let workspace = Workspace::with_model();
    workspace.scenes("new", Condition::Clear, 0..3);
    workspace.write("new/1a.png", "damaged");
    let run = workspace.run("score model new --features features.npy --device cpu").code(3);

    let file = workspace.read("features.npy");
    let (header, values) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
    assert!(
        header.starts_with(b"\x93NUMPY\x01\x00")
            && header.ends_with(b"\n")
            && header.len() % 64 == 0
    );
    let fields = std::str::from_utf8(&header[10..]).unwrap().trim();
    assert_eq!(fields, "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 6)}");

    let frames =
        oddroad::data::ImageFiles::find(run.paths().iter().map(|it| workspace.path(it))).unwrap();
    let detector = oddroad::Detector::load(workspace.path("model")).unwrap();
    let expected = detector.pipeline().points(&oddroad::Device::Cpu, &frames).unwrap();
    let values: Vec<_> = values.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).collect();
    approx::assert_relative_eq!(&values[..], expected.as_slice().unwrap(), epsilon = 1e-5);

    workspace.run("score model new --features model").code(1).says("one of the inputs");
    workspace.run("score model new --features both --out ./both").code(1).says("two outputs");
}
