//! `oddroad train`

use oddroad::demo::Condition;

use crate::workspace::{Run, TINY, Workspace};

fn with_known(frames: u64) -> Workspace {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..frames);
    workspace
}

fn train(workspace: &Workspace, arguments: &str) -> Run {
    workspace.run(&format!("train {arguments} {TINY} --epochs 2 --device cpu"))
}

fn fitted_and_held_out(workspace: &Workspace) -> [u64; 2] {
    let info = workspace.run("info model --json").code(0).json();
    ["fitted_frames", "calibration_frames"].map(|key| info[key].as_u64().unwrap())
}

#[test]
fn options_reach_the_model() {
    let workspace = with_known(110);
    let options =
        "--grey --seed 9 --loss-weights 1,20,0.5 --scorer same-encoder --false-alarm-rate 0.1";
    train(&workspace, &format!("known --out new/folder/model {options}")).code(0);
    let info = workspace.run("info new/folder/model --json").code(0).json();
    assert_eq!(info["method"], "ganomaly");
    assert_eq!(info["format"].to_string(), r#"{"grey":true,"size":{"height":12,"width":16}}"#);
    assert_eq!(
        info["loss_weights"].to_string(),
        r#"{"adversarial":1.0,"contextual":20.0,"encoder":0.5}"#
    );
    assert_eq!((&info["seed"], &info["scorer"]), (&9.into(), &"same-encoder".into()));
    assert_eq!((&info["fitted_frames"], &info["calibration_frames"]), (&88.into(), &22.into()));
    assert!(workspace.run("info new/folder/model").code(0).stdout.contains("16x12 grey"));
}

#[test]
fn the_frames_least_like_the_rest_are_listed_whether_fitted_or_held_out() {
    let workspace = with_known(100);
    workspace.scenes("known", Condition::Night, 4..5);
    workspace.scenes("known", Condition::Night, 50..51);
    for options in [
        "--method convae --size 24x16 --batch 8",
        &format!("{TINY} --scorer reconstruction --learning-rate 0.01"),
    ] {
        let listing =
            workspace.run(&format!("train known --out model {options} --epochs 4 --device cpu"));
        let listing = listing.code(0).stdout.replace('\\', "/");
        let mut names: Vec<_> =
            listing.lines().skip(1).filter_map(|it| it.split_whitespace().nth(1)).collect();
        names[..2].sort_unstable();
        assert_eq!((&names[..2], names.len()), (&["known/4.png", "known/50.png"][..], 20));
    }
}

#[test]
fn a_last_batch_of_one_is_trained_on() {
    let workspace = with_known(17);
    workspace.scenes("spare", Condition::Clear, 100..119);
    train(&workspace, "known --calibrate spare --out model").code(0).says("step 6/6");
    assert_eq!(fitted_and_held_out(&workspace), [17, 19]);
}

#[test]
fn too_few_frames_are_refused_with_the_number_needed() {
    let workspace = with_known(12);
    train(&workspace, "known --out model")
        .code(1)
        .says("error: 12 frames in known are too few to calibrate a 5% false-alarm rate")
        .says("it takes 40");
    assert_eq!(workspace.entries(), ["known"]);
}

#[test]
fn calibration_frames_are_never_fitted_on() {
    let workspace = with_known(30);
    workspace.scenes("known/spare", Condition::Clear, 100..120);
    train(&workspace, "known ./known --calibrate known/spare --out model").code(0).says("twice");
    assert_eq!(fitted_and_held_out(&workspace), [30, 20]);
    train(&workspace, "known --calibrate known --out other")
        .code(1)
        .says("no readable frames to train");
}

#[test]
fn copies_of_calibration_frames_are_never_fitted_on() {
    let workspace = with_known(30);
    workspace.scenes("copies", Condition::Clear, 10..30);
    for scorer in ["latent", "knn"] {
        let arguments = format!("known --calibrate copies --out model --scorer {scorer}");
        train(&workspace, &arguments).code(0).says("20 frames equal held-out ones");
        assert_eq!(fitted_and_held_out(&workspace), [10, 20]);
    }
    workspace.scenes("copies", Condition::Clear, 0..10);
    train(&workspace, "known --calibrate copies --out model").code(1).says("not copies");
}

#[test]
fn fewer_frames_than_a_batch_are_enough() {
    let workspace = with_known(1);
    workspace.scenes("spare", Condition::Clear, 100..119);
    train(&workspace, "known --calibrate spare --out model").code(0);
    assert_eq!(fitted_and_held_out(&workspace), [1, 19]);
}

#[test]
fn damaged_frames_are_named_once_and_left_out() {
    let workspace = with_known(100);
    for name in ["known/0.png", "known/4.png"] {
        workspace.write(name, "<html>");
    }
    let run = train(&workspace, "known --out model").code(3).says("0.png").says("4.png");
    assert_eq!(run.stderr.matches("cannot read").count(), 2);
    assert_eq!(fitted_and_held_out(&workspace), [78, 20]);
}

#[test]
fn more_frames_are_held_out_in_place_of_damaged_ones() {
    let workspace = with_known(60);
    (0..8).for_each(|index| workspace.write(&format!("known/{index}.png"), ""));
    train(&workspace, "known --out model").code(3);
    let [fitted, held_out] = fitted_and_held_out(&workspace);
    assert!(fitted + held_out == 52 && held_out >= 19);
}

#[test]
fn too_few_readable_frames_stop_it_before_the_first_step() {
    let workspace = with_known(40);
    (0..40).step_by(3).for_each(|index| workspace.write(&format!("known/{index}.png"), ""));
    let run = train(&workspace, "known --out model").code(1).says("the 26 frames in known");
    assert!(!run.stderr.contains("epoch"));
}

#[test]
fn a_diverging_run_fails_and_leaves_the_old_model() {
    let workspace = with_known(40);
    let old = include_bytes!("../models/convae.safetensors");
    workspace.write("model", old);
    for device in ["cpu", "gpu"] {
        workspace
            .run(&format!("train known --out model {TINY} --learning-rate 1e30 --device {device}"))
            .code(1)
            .says("training diverged");
    }
    assert!(workspace.read("model") == old);
    // A run that lasts over a second also leaves its checkpoint.
    let entries = workspace.entries().into_iter().filter(|name| name != "model.checkpoint");
    assert_eq!(Vec::from_iter(entries), ["known", "model"]);
}

#[test]
fn a_bad_output_is_found_before_the_work() {
    let workspace = with_known(40);
    let frame = workspace.read("known/3.png");
    for (out, cause) in [
        ("known/3.png", "is one of the inputs"),
        ("known/3.png/model", "cannot write"),
        ("folder/", "cannot write"),
    ] {
        let run = train(&workspace, &format!("known --out {out}")).code(1).says(cause);
        assert!(!run.stderr.contains("epoch"));
    }
    assert_eq!(workspace.read("known/3.png"), frame);
}

#[test]
fn wrong_usage_exits_with_2() {
    let workspace = with_known(0);
    for (option, cause) in [
        ("--size 0x5", "from 1 to 4096"),
        ("--size big", "is not a size"),
        ("--method dino --size 4000", "under 16384 patches"),
        ("--every 0", "zero"),
        ("--nu 0", "nu cannot be 0"),
        ("--scorer latent", "cannot be latent with resnet"),
        ("--scorer hotelling --components 0", "one of svm, knn, patches"),
        ("--batch 0", "batch cannot be 0"),
        ("--false-alarm-rate 5", "rate cannot be 5"),
        ("--learning-rate NaN", "cannot be NaN"),
        ("--loss-weights 1,2", "not three weights"),
        ("--scorer best", "same-encoder"),
    ] {
        workspace.run(&format!("train known --out model {option}")).code(2).says(cause);
    }
}
