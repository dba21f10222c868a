//! `oddroad monitor`

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use oddroad::demo::Condition;
use serde_json::Value;

use crate::workspace::{TINY, Workspace};

fn with_drive() -> Workspace {
    let workspace = Workspace::with_convae();
    workspace.drive();
    workspace
}

/// The first letter of each line's reason, or a dot.
fn reasons(lines: &[Value]) -> String {
    lines.iter().for_each(|line| assert_eq!(line["alarm"], !line["reason"].is_null()));
    lines.iter().map(|line| &line["reason"].as_str().unwrap_or(".")[..1]).collect()
}

fn first_alarm(workspace: &Workspace, arguments: &str) -> Option<usize> {
    reasons(&workspace.run(&format!("monitor model {arguments}")).code(0).lines()).find('n')
}

#[test]
fn night_raises_an_alarm_after_the_patience_and_one_odd_frame_does_not() {
    let workspace = with_drive();
    workspace.scenes("drive", Condition::Night, 1008..1009);
    assert_eq!(first_alarm(&workspace, "drive"), Some(24));
    assert_eq!(first_alarm(&workspace, "drive.mkv"), Some(29));
    assert_eq!(first_alarm(&workspace, "drive --fps 20"), Some(29));
    assert_eq!(first_alarm(&workspace, "drive --patience 0.8"), Some(27));
    assert_eq!(first_alarm(&workspace, "drive --patience 2"), None);

    let lines = workspace.run("monitor model drive.mkv drive.mkv --every 2").code(0).lines();
    let last = lines.last().unwrap();
    assert_eq!(
        (&last["frame"], &last["time"], &last["dropped"]),
        (&28.into(), &2.9.into(), &0.into())
    );
    assert!(["score", "p_value", "latency_ms"].iter().all(|&key| last[key].is_f64()));
    let reasons = reasons(&lines);
    assert!(reasons.starts_with("..............nnnnn") && reasons.ends_with("...n"), "{reasons}");
}

#[test]
fn a_replay_ends_with_its_alarms_an_hour_and_the_least_patience_that_gives_none() {
    let workspace = with_drive();
    let run = workspace.run("monitor model drive").code(0).says("1227 false alarms an hour");
    let least: f64 =
        run.stderr.split("--patience ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert_eq!(first_alarm(&workspace, &format!("drive --patience {least}")), None);
    assert!(first_alarm(&workspace, &format!("drive --patience {}", least - 0.11)).is_some());
}

#[test]
fn an_unreadable_frame_and_a_frozen_source_are_alarms() {
    let workspace = with_drive();
    workspace.write("cut.png", &workspace.read("drive/1000.png")[..99]);
    let list = format!("cut.png\ndrive/1001.png\n{}drive/1002.png", "drive/1000.png\n".repeat(12));
    let run =
        workspace.pipe(&list, "monitor model - --timeout 30 --fps 0.3333").code(3).says("cut.png");
    assert_eq!(reasons(&run.lines()), "u...........ff.");
    assert!(run.lines()[0]["score"].is_null());
    workspace.run("monitor model cut.png").code(1).says("no readable frame");
}

#[test]
fn a_stuck_picture_stays_frozen_under_a_clock_and_an_encoder_and_a_still_scene_never_is() {
    let workspace = with_drive();
    workspace.scenes("two", Condition::Clear, 0..2);
    let clock = "[picture];testsrc2=size=60x12[clock];[picture][clock]overlay=4:4";
    let walker = "[picture];color=red:size=8x16[walker];[picture][walker]overlay=20*t:70";
    for (frames, filters, is_stuck) in [
        ("0", "", true),
        ("0", clock, true),
        ("%d", "", true),
        ("%d", clock, true),
        ("0", &format!(",noise=alls=6:allf=t{clock}"), false),
        ("0", walker, false),
    ] {
        for codec in ["mpeg4 -q:v 3 -g 25", "libx264 -preset veryfast -crf 20 -g 125"] {
            let filters = format!("scale=256:144,format=yuv420p{filters}");
            workspace.ffmpeg(&format!("-y -loop 1 -i two/{frames}.png -t 8 -filter_complex {filters} -c:v {codec} held.mkv"));
            let reasons =
                reasons(&workspace.run("monitor model held.mkv --device cpu").code(0).lines());
            let is_right = if is_stuck {
                reasons.trim_start_matches(['.', 'n']).chars().all(|it| it == 'f')
                    && reasons.ends_with(&"f".repeat(40))
            } else {
                !reasons.contains('f')
            };
            assert!(is_right, "{frames} {filters} {codec}: {reasons}");
        }
    }
}

#[test]
fn a_picture_with_no_scene_in_it_is_an_alarm_under_any_method() {
    let workspace = with_drive();
    workspace.write("model", include_bytes!("../models/classifier.safetensors"));
    for (name, filters) in [
        ("grey", "noise=alls=3:allf=t"),
        ("covered", "vignette,noise=alls=3:allf=t"),
        ("barred", "geq=lum=random(1)*255:cb=128:cr=128,pad=256:128:32"),
        ("static", "geq=lum=random(1)*255:cb=128:cr=128"),
    ] {
        workspace.ffmpeg(&format!(
            "-f lavfi -i color=gray:s=192x128:r=10:d=0.8 -vf {filters} -c:v ffv1 {name}.mkv"
        ));
        let lines = workspace.run(&format!("monitor model {name}.mkv drive")).code(0).lines();
        let alarms = (0..).zip(&lines).filter(|(_, line)| line["reason"] == "no-scene");
        assert_eq!(Vec::from_iter(alarms.map(|it| it.0)), [5, 6, 7]);
    }
}

#[test]
fn a_source_that_stalls_is_an_alarm_until_it_goes_on() {
    let workspace = with_drive();
    let mut command = workspace.command("monitor model - --timeout 0.2 --device cpu");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut paths, lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut lines = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    for frame in 0..2 {
        writeln!(paths, "drive/100{frame}.png").unwrap();
        assert_eq!(lines.find(|line| line["frame"] == frame).unwrap()["alarm"], false);
        assert_eq!(reasons(&Vec::from_iter(lines.by_ref().take(2))), "ss");
    }
    drop(paths);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_live_source_drops_and_counts_what_cannot_be_scored_in_time_and_its_end_is_an_alarm() {
    let workspace = with_drive();
    let arguments =
        "monitor model testsrc=size=32x24:rate=100:duration=20 --input-format lavfi --timeout 60";
    let mut child =
        workspace.command(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    // A reader that stops holds the monitor up, however fast the machine is.
    output.fill_buf().unwrap();
    std::thread::sleep(std::time::Duration::from_secs(1));
    let lines: Vec<Value> =
        output.lines().map(|it| serde_json::from_str(&it.unwrap()).unwrap()).collect();
    assert!(child.wait().unwrap().success());

    let [.., last, end] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!((&last["frame"], &end["reason"]), (&1999.into(), &"ended".into()));
    assert_eq!(end["dropped"], 2000 - (lines.len() - 1));
    assert!(lines.len() < 2000);
}

#[test]
fn a_recording_holds_the_frames_around_each_alarm_and_train_reads_it() {
    let workspace = with_drive();
    workspace.scenes("drive", Condition::Night, 1030..1060);
    workspace.scenes("drive", Condition::Clear, 1060..1090);
    let record = "monitor model drive --record kept --record-margin 0.55";
    let lines = workspace.run(record).code(0).lines();
    let (start, end) =
        (reasons(&lines).find('n').unwrap(), reasons(&lines).rfind('n').unwrap() + 1);
    let kept: Vec<Value> = workspace
        .text("kept/alarm-0001/scores.jsonl")
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    let numbers: Vec<_> =
        kept.iter().map(|line| line["frame"].as_u64().unwrap() as usize).collect();
    assert!(
        (start - 5..=start + 5).chain(end - 5..=end + 5).all(|it| numbers.contains(&it)),
        "{numbers:?}"
    );
    assert!(numbers[0] == start - 5 && numbers.windows(2).all(|pair| pair[1] - pair[0] <= 11));
    assert!(numbers.len() < 30, "{numbers:?}");
    for (row, line) in workspace.run("score model kept").code(0).rows().iter().zip(&kept) {
        assert!(row.path.ends_with(line["file"].as_str().unwrap()));
        approx::assert_relative_eq!(
            f64::from(row.score),
            line["score"].as_f64().unwrap(),
            epsilon = 1e-4
        );
    }
    workspace.scenes("spare", Condition::Clear, 0..19);
    workspace.run(&format!("train kept --calibrate spare --out other {TINY} --epochs 1")).code(0);

    // A second run numbers on, counts what is there, and goes on monitoring when the budget is spent.
    let sizes = || {
        walkdir::WalkDir::new(workspace.path("kept"))
            .into_iter()
            .map(|it| it.unwrap().metadata().unwrap().len())
    };
    let (before, budget) =
        (sizes().count(), sizes().map(|it| it.next_multiple_of(4096)).sum::<u64>() + 30_000);
    let run = workspace
        .run(&format!("{record} --record-budget {budget}"))
        .code(0)
        .says("reached its budget");
    assert_eq!(run.lines().len(), 90);
    assert!(workspace.path("kept/alarm-0002/scores.jsonl").is_file());
    assert!(sizes().sum::<u64>() <= budget && sizes().count() < before + 10);
    workspace.run("monitor model drive --record model/inside").code(1).says("cannot write");
}
