//! `check`, `bench`, `demo` and `completions`

use crate::workspace::Workspace;

#[test]
fn check_passes_on_the_gpu() {
    let report = Workspace::new().run("check --device gpu").code(0).stdout;
    assert_eq!(report.lines().filter(|line| line.ends_with(" ok")).count(), 55, "{report}");
}

#[test]
fn bench_prints_a_line_for_each_workload() {
    let run = Workspace::new().run("bench --size 8x8 --batch 2 --json --device cpu").code(0);
    let lines: Vec<serde_json::Value> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let workloads: Vec<_> = lines.iter().map(|line| &line["workload"]).collect();
    assert_eq!(
        workloads,
        [
            "ganomaly-train",
            "ganomaly-score",
            "convae-train",
            "resnet-score",
            "siglip-score",
            "dino-score"
        ]
    );
    for line in lines {
        assert_eq!(line["device"], "CPU executor");
        assert!(
            ["median_ms", "gflops", "peak_bytes"].iter().all(|&key| line[key].as_f64() > Some(0.0))
        );
    }
}

#[test]
fn bench_profiles_each_dispatch_beside_the_ceilings() {
    let options = "bench convae-train --size 16x8 --batch 2 --device gpu --profile";
    let bench = Workspace::new().run(&format!("{options} --json")).code(0).json();
    let profile = &bench["profile"];
    assert_eq!(profile["parts"].as_array().unwrap().len() as u64, bench["dispatches"]);
    let ceilings = &profile["ceilings"];
    for figure in [&ceilings["gflops"], &ceilings["gigabytes"], &profile["encode_seconds"]] {
        assert!(figure.as_f64() > Some(0.0), "{profile}");
    }
}

#[test]
fn bench_times_an_epoch_from_files() {
    let workspace = Workspace::new();
    workspace.scenes("known", oddroad::demo::Condition::Clear, 0..60);
    let options = "--size 16x8 --data known --device cpu";
    let report = workspace.run(&format!("bench convae-train {options} --profile")).code(0).stdout;
    assert!(report.contains("from files:") && report.contains("+ bias + activation"), "{report}");
    workspace.run(&format!("bench convae-train {options} --batch 32")).code(1).says("too few");
    workspace.run(&format!("bench ganomaly-score {options}")).code(1).says("does not train");
}

#[test]
fn mixed_precision_is_refused_before_any_frame_is_read_where_it_cannot_run() {
    let workspace = Workspace::new();
    workspace.write("known/damaged.png", "");
    let run =
        workspace.run("train known --method convae --out model --precision mixed --device cpu");
    assert!(!run.code(1).says("cannot use mixed precision").stderr.contains("damaged"));
}

#[test]
#[ignore = "needs cooperative matrices"]
fn a_model_trained_in_mixed_precision_scores_anywhere() {
    let workspace = Workspace::new();
    workspace.scenes("known", oddroad::demo::Condition::Clear, 0..60);
    let train = "train known --method convae --size 32x16 --epochs 2 --batch 8 --scorer reconstruction --device gpu";
    let scores = ["f32", "mixed"].map(|precision| {
        workspace.run(&format!("{train} --out {precision} --precision {precision}")).code(0);
        assert_eq!(
            workspace.run(&format!("info {precision} --json")).json()["precision"],
            precision
        );
        workspace.run(&format!("score {precision} known/0.png --device cpu")).code(0).rows()[0]
            .score
    });
    assert_ne!(scores[0], scores[1]);
    approx::assert_relative_eq!(scores[0], scores[1], max_relative = 0.02);
}

#[test]
fn the_demo_finds_its_novel_scenes_and_suggests_a_command_that_works() {
    let workspace = Workspace::new();
    let report = workspace.run("demo --out here --device cpu").code(0).stdout;
    assert!(report.contains("synthetic"));
    let pooled = report.lines().find_map(|line| line.strip_prefix("all novel")).unwrap();
    assert!(pooled.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() > 0.95, "{report}");
    assert!(
        image::open(workspace.path("here/synthetic-reconstructions.png")).unwrap().width() > 1000
    );
    assert!(workspace.text("here/synthetic-report.html").contains("from normal ones well"));
    let suggestion = report.lines().find_map(|line| line.strip_prefix("Try: oddroad ")).unwrap();
    assert_eq!(workspace.run(suggestion).code(0).rows().len(), 90);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Workspace::new().run(&format!("completions {shell}")).code(0).stdout;
        assert!(script.contains("monitor") && script.contains("record-budget"), "{shell}");
    }
}
