//! The camera's health, on faults that are made here and not by training's own simulation.

use std::sync::LazyLock;

use image::{RgbImage, imageops};
use oddroad::demo::Condition;

use crate::stand_ins::{OFFLINE, random_resnet};
use crate::workspace::{Workspace, scene};

const TRAIN: &str = "train known --out model --weights weights --size 48x32 --device cpu";

type Fault = fn(RgbImage) -> RgbImage;

const FAULTS: [(&str, Fault); 5] = [
    ("blurred", |frame| imageops::blur(&frame, 0.7)),
    ("dark", |frame| each_pixel(frame, |_, pixel| pixel.map(|it| it / 2))),
    ("hazy", |frame| each_pixel(frame, |_, pixel| pixel.map(|it| it / 2 + 100))),
    ("blocked", |frame| each_pixel(frame, |x, pixel| if x < 14 { [20; 3] } else { pixel })),
    ("moved", |frame| imageops::rotate180(&frame)),
];

static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let workspace = with_known_frames();
    workspace.run_with(&OFFLINE, TRAIN).code(0).says("simulating camera faults");
    workspace.read("model")
});

fn each_pixel(mut frame: RgbImage, change: impl Fn(u32, [u8; 3]) -> [u8; 3]) -> RgbImage {
    frame.enumerate_pixels_mut().for_each(|(x, _, pixel)| pixel.0 = change(x, pixel.0));
    frame
}

fn with_known_frames() -> Workspace {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..200);
    workspace.write("weights", random_resnet("fc.weight"));
    workspace
}

fn with_faulty_frames() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("model", &*MODEL);
    workspace.scenes("normal", Condition::Clear, 1000..1200);
    for ((name, fault), seed) in
        FAULTS.iter().flat_map(|fault| (2000..2010).map(move |seed| (fault, seed)))
    {
        fault(scene(Condition::Clear, seed))
            .save(workspace.path(&format!("faulty/{name}/{seed}.png")))
            .unwrap();
    }
    workspace
}

#[test]
fn each_fault_is_flagged_by_its_name_in_rows_figures_and_the_report() {
    let workspace = with_faulty_frames();
    let eval = "eval model --normal normal --novel faulty --device cpu";
    let figures = workspace.run(&format!("{eval} --json --report page.html")).code(0).json();
    assert!(figures["false_alarm_rate"].as_f64() <= Some(0.1), "{figures}");
    let (table, page) = (workspace.run(eval).code(0).stdout, workspace.text("page.html"));
    for (name, _) in FAULTS {
        assert_eq!(figures["why"]["kinds"][name], serde_json::json!({name: 10}), "{figures}");
        assert!(
            table
                .lines()
                .any(|line| line.starts_with(name) && line.ends_with(&format!("{name} 10")))
        );
        assert!(page.contains(&format!(r#"<td class="why">{name} 10"#)));
    }
    let run = workspace
        .run("score model faulty/hazy --device cpu")
        .code(0)
        .says("10 of 10 frames are novel: hazy 10");
    assert!(run.rows().iter().all(|row| row.why.as_deref() == Some("hazy")));
}

#[test]
fn the_monitor_and_its_recording_name_the_fault() {
    let workspace = with_faulty_frames();
    let lines = workspace
        .run("monitor model faulty/blocked --fps 5 --record alarms --device cpu")
        .code(0)
        .lines();
    assert_eq!((&lines[9]["reason"], &lines[9]["why"]), (&"novel".into(), &"blocked".into()));
    assert!(workspace.text("alarms/alarm-0001/scores.jsonl").contains(r#""why":"blocked""#));
}

#[test]
fn the_list_of_strange_known_frames_says_why_each_is_there() {
    let workspace = with_known_frames();
    FAULTS[3].1(scene(Condition::Clear, 70)).save(workspace.path("known/70.png")).unwrap();
    let listed = workspace.run_with(&OFFLINE, &format!("{TRAIN} --grey")).code(0).stdout;
    let first = Vec::from_iter(listed.lines().nth(1).unwrap().split_whitespace());
    assert!(first[2] == "blocked" && first[1].ends_with("70.png"), "{listed}");
}

#[test]
fn the_svm_can_be_tuned_against_the_simulated_faults() {
    let workspace = with_known_frames();
    let train = "train known --out model --method convae --size 24x16 --epochs 1 --device cpu";
    workspace
        .run(&format!("{train} --tune-svm --gamma 0.25"))
        .code(0)
        .says("simulating camera faults");
    let info = workspace.run("info model --json").code(0).json();
    assert!(info["fitted_gamma"] == 0.25 && info["tuned_nu"].is_f64(), "{info}");
    workspace
        .run("train known --out refit --weights model --epochs 0 --nu 0.3 --device cpu")
        .code(0);
    assert!(workspace.run("info refit --json").code(0).json()["tuned_nu"].is_null());
    workspace.run(&format!("{train} --tune-svm --nu 0.1")).code(2);
}
