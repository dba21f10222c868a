//! Killed runs, full disks and too little memory.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use oddroad::demo::Condition;

use crate::workspace::Workspace;

#[test]
fn a_killed_run_resumes_to_the_same_bits_and_refuses_other_frames_or_settings() {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..40);
    let train = "train known --method ganomaly --size 8x8 --base-width 2 --latent 2 --epochs 1500 --device cpu";
    workspace.run(&format!("{train} --out unbroken --resume")).code(0).says("no checkpoint");

    // Its progress fills the pipe, so it cannot finish before it is killed.
    let mut child =
        workspace.command(&format!("{train} --out model")).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    progress.find(|line| line.starts_with("epoch"));
    std::thread::sleep(Duration::from_millis(1100));
    progress.find(|_| workspace.path("model.checkpoint").exists()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!workspace.path("model").exists());

    let (resume, frame) = (format!("{train} --out model --resume"), workspace.read("known/0.png"));
    workspace
        .run(&format!("{resume} --learning-rate 0.5"))
        .code(1)
        .says("learning_rate was 0.0002");
    workspace.scenes("known", Condition::Night, 0..1);
    workspace.run(&resume).code(1).says("the frames have changed");
    workspace.write("known/0.png", frame);
    workspace.run(&resume).code(0).says("resuming from the checkpoint");
    assert!(workspace.read("model") == workspace.read("unbroken"));
    assert!(!workspace.path("model.checkpoint").exists());

    workspace.write("model.checkpoint", "someone's notes");
    workspace.run(&format!("{train} --out model")).code(1).says("cannot open the checkpoint");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_or_a_kill_leaves_earlier_outputs_as_they_were_and_nothing_else() {
    let workspace = Workspace::with_convae();
    workspace.scenes("known", Condition::Clear, 0..60);
    let train = format!("train known {} --epochs 1 --out", crate::workspace::TINY);
    for (command, old) in [
        (&*train, r#"01234567{"__metadata__":{"oddroad":"#),
        ("score model known --out", "path,frame,score,p_value,novel"),
        ("score model known --report", "<title>oddroad: an old report"),
        ("select model known --budget 60 --out", "path,frame,score,p_value,novel"),
    ] {
        workspace.write("old", old);
        let arguments = format!("{command} old --device cpu");
        workspace
            .run_after("trap '' XFSZ; ulimit -f 1", &arguments)
            .code(1)
            .says("cannot write old");
        // Without the trap, the limit's signal kills it in the middle of a write.
        workspace.run_after("ulimit -c 0; ulimit -f 1", &arguments);
        assert_eq!(workspace.text("old"), old);
        assert_eq!(workspace.entries(), ["known", "model", "old"]);
    }
    workspace.run("score model known --out /dev/full").code(1).says("No space left");
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_memory_cap_too_much_is_refused_at_once_with_what_fits() {
    let workspace = Workspace::with_convae();
    workspace.scenes("known", Condition::Clear, 0..100);
    workspace.write("vast.ppm", "P6 60000 60000 255 ");
    workspace.write("large.ppm", "P6 11000 10000 255 ");
    for name in ["vast", "vast.txt", "vast.jpg", "vast.json"] {
        std::fs::File::create(workspace.path(name)).unwrap().set_len(17 << 30).unwrap();
    }
    let capped = |arguments: &str| {
        let cap = "ulimit -v 1000000; export RAYON_NUM_THREADS=2 MALLOC_ARENA_MAX=2";
        let device = if arguments.starts_with("split") { "" } else { "--device cpu" };
        workspace.run_after(cap, &format!("{arguments} {device}"))
    };
    capped("train known --out new").code(1).says("free some memory, or use --method resnet");
    let train = "train known --out new --method convae --epochs 1";
    let refusal = capped(&format!("{train} --size 1024 --batch 64"))
        .code(1)
        .says("a batch of 64 at 1024x1024");
    let advice =
        refusal.stderr.trim_end().strip_suffix(" fits").unwrap().rsplit_once("  ").unwrap().1;
    let few = "known/10.png known/11.png known/12.png known/13.png --calibrate known/14.png";
    let train_few = format!("{} --false-alarm-rate 0.5", train.replace("known", few));
    capped(&format!("{train_few} --size 1024 {advice} --scorer reconstruction")).code(0);
    capped(&format!("{train} --size 4096 --network hasan")).code(1).says("--batch 1 --size");
    capped("score model vast.ppm").code(3).says("over the limit");
    capped("score model large.ppm").code(3).says("MiB of memory");
    capped("score model vast.jpg").code(3).says("over the limit of 2 GiB");
    capped("score model vast.txt").code(1).says("a line of over 1 MiB");
    capped("split known --labels vast.json --novel object=bus --out lists").code(1).says("16 GiB");
    capped("score vast known").code(1).says("over 4 GiB");
    capped("score /dev/zero known").code(1).says("a pipe or a device");
}
