//! `devices`, `--device`, and the trial that `auto` gives a GPU.

use std::fs;
use std::path::PathBuf;

use oddroad::demo::Condition;

use crate::workspace::{Run, TINY, Workspace};

#[test]
fn a_device_is_chosen_by_its_number_or_its_name() {
    let workspace = Workspace::with_model();
    workspace.scenes("new", Condition::Clear, 0..1);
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
    workspace.scenes("new", Condition::Clear, 0..1);
    for (choice, code, text) in [("auto", 0, "CPU executor"), ("gpu", 1, "no GPU adapter")] {
        let mut command = workspace.command(&format!("score model new --device {choice}"));
        let output = command.env("WGPU_BACKEND", "webgpu").output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8_lossy(&output.stderr).contains(text));
    }
}

/// Runs the command with its own cache, and with `auto` taking a software adapter for a GPU.
fn on_a_gpu(workspace: &Workspace, arguments: &str) -> Run {
    workspace.run_with(&[("ODDROAD_CACHE", "cache"), ("ODDROAD_AS_HARDWARE", "1")], arguments)
}

fn verdicts(workspace: &Workspace) -> Vec<PathBuf> {
    let paths = fs::read_dir(workspace.path("cache")).unwrap().map(|it| it.unwrap().path());
    paths.filter(|path| path.extension().unwrap() == "verdict").collect()
}

#[test]
fn auto_tries_a_gpu_once_and_leaves_one_that_has_failed_for_the_next_device() {
    let workspace = Workspace::with_model();
    workspace.scenes("new", Condition::Clear, 0..3);
    let first = on_a_gpu(&workspace, "score model new").code(0);
    assert!(!first.stderr.contains("warning") && !first.stderr.contains("CPU executor"));
    let [verdict] = &verdicts(&workspace)[..] else { panic!("there is not one verdict") };
    let passed = fs::read(verdict).unwrap();

    // Another batch size needs no trial, which would write the file again.
    let padded = [&passed[..], b" "].concat();
    fs::write(verdict, &padded).unwrap();
    on_a_gpu(&workspace, "score model new/0.png").code(0);
    assert_eq!((verdicts(&workspace).len(), fs::read(verdict).unwrap()), (1, padded));

    fs::write(verdict, &passed[..2]).unwrap();
    assert_eq!(on_a_gpu(&workspace, "score model new").code(0).stdout, first.stdout);
    assert_eq!(fs::read(verdict).unwrap(), passed, "a damaged verdict is replaced");

    fs::write(verdict, r#"{"Err": "it cannot add"}"#).unwrap();
    let fallen = on_a_gpu(&workspace, "score model new").code(0).says("it cannot add (remembered");
    let on_cpu = workspace.run("score model new --device cpu").code(0);
    for (fallen, on_cpu) in fallen.rows().iter().zip(on_cpu.rows()) {
        approx::assert_relative_eq!(fallen.score, on_cpu.score, max_relative = 1e-4);
    }
    assert_eq!(fallen.stderr.matches("warning").count(), 1, "{}", fallen.stderr);
    let named = on_a_gpu(&workspace, "score model new --device 0").code(0);
    assert_eq!(named.stdout, first.stdout, "a device that is named is used whatever its verdict");
}

#[test]
fn the_trial_of_a_training_step_changes_no_bit_of_the_model() {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..45);
    for device in ["auto", "0"] {
        let train = format!("train known --out {device} {TINY} --epochs 1 --device {device}");
        let run = on_a_gpu(&workspace, &train).code(0);
        assert!(!run.stderr.contains("not using"), "{}", run.stderr);
    }
    assert!(verdicts(&workspace).len() >= 2, "training and scoring each have a trial");
    assert!(workspace.read("auto") == workspace.read("0"));
}

#[test]
fn a_machine_without_a_display_gets_no_error_line() {
    let workspace = Workspace::new();
    let mut command = workspace.command("devices --features");
    let run = Run::from(command.env_remove("XDG_RUNTIME_DIR").output().unwrap()).code(0);
    assert!(run.stdout.contains("workgroup memory: "), "{}", run.stdout);
    assert!(!run.stderr.contains("error"), "{}", run.stderr);
}
