//! `devices`, `check`, `bench` and `demo`

use crate::workspace::Workspace;

#[test]
fn a_device_is_chosen_by_its_number_or_its_name() {
    let workspace = Workspace::with_model();
    workspace.scenes("new", oddroad::demo::Condition::Clear, 0..1);
    let listing = workspace.run("devices").code(0).stdout;
    let name = oddroad::gpu::adapters()[0].name();
    assert!(
        listing.starts_with(&format!("0    {name}")) && listing.contains("\ncpu "),
        "{listing}"
    );

    for choice in ["0", &name.split(' ').next().unwrap().to_uppercase()] {
        workspace.run(&format!("score model new --device {choice}")).code(0).says(&name);
    }
    workspace.run("score model new --device 99").code(1).says("oddroad devices");
}

#[test]
fn without_an_adapter_auto_takes_the_cpu_and_gpu_fails() {
    let workspace = Workspace::with_model();
    workspace.scenes("new", oddroad::demo::Condition::Clear, 0..1);
    for (choice, code, text) in [("auto", 0, "CPU executor"), ("gpu", 1, "no GPU adapter")] {
        let mut command = workspace.command(&format!("score model new --device {choice}"));
        let output = command.env("WGPU_BACKEND", "webgpu").output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8_lossy(&output.stderr).contains(text));
    }
}

#[test]
fn check_passes_on_the_gpu() {
    let report = Workspace::new().run("check --device gpu").code(0).stdout;
    assert_eq!(report.lines().filter(|line| line.ends_with(" ok")).count(), 39, "{report}");
}

#[test]
fn bench_prints_a_line_for_each_workload() {
    let run = Workspace::new().run("bench --size 8x8 --batch 2 --json --device cpu").code(0);
    let lines: Vec<serde_json::Value> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let workloads: Vec<_> = lines.iter().map(|line| &line["workload"]).collect();
    assert_eq!(workloads, ["ganomaly-train", "ganomaly-score", "convae-train"]);
    for line in lines {
        assert_eq!(line["device"], "CPU executor");
        assert!(
            ["median_ms", "gflops", "peak_bytes"].iter().all(|&key| line[key].as_f64() > Some(0.0))
        );
    }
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
    let suggestion = report.lines().find_map(|line| line.strip_prefix("Try: oddroad ")).unwrap();
    assert_eq!(workspace.run(suggestion).code(0).rows().len(), 90);
}
