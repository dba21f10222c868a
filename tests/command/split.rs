//! `oddroad split`

use std::collections::HashSet;
use std::path::Path;

use png::{BitDepth, ColorType};
use serde_json::{Value, json};

use crate::workspace::{Run, Workspace};

/// Sixty frames of twenty rides, named as in BDD.
fn name(frame: usize) -> String {
    format!("{:08x}-{frame:08x}", 0xb000_0000 + frame / 3)
}

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    (0..60).for_each(|frame| workspace.write(&format!("images/{}.jpg", name(frame)), ""));
    workspace
}

/// Frames 0 and 30 are by night, and 4 has a motorcycle. The last two have no label.
fn entries(motorcycle: &str) -> impl Iterator<Item = (String, Value, Value)> {
    (0..58).map(move |frame| {
        let time = if frame % 30 == 0 { "night" } else { "daytime" };
        let objects = json!([{"category": if frame == 4 { motorcycle } else { "car" }, "box2d": {"x1": 1.5}}]);
        (name(frame), json!({"timeofday": time, "weather": "clear"}), objects)
    })
}

fn list(motorcycle: &str) -> Value {
    let entry = |(name, attributes, labels)| json!({"name": format!("{name}.jpg"), "attributes": attributes, "labels": labels});
    entries(motorcycle).map(entry).collect()
}

fn split(workspace: &Workspace, options: &str) -> Run {
    workspace.run(&format!("split images --out lists {options}"))
}

/// The stems in train.txt, test-normal.txt and test-novel.txt.
fn lists(workspace: &Workspace) -> [Vec<String>; 3] {
    ["train", "test-normal", "test-novel"].map(|list| {
        let text = String::from_utf8(workspace.read(&format!("lists/{list}.txt"))).unwrap();
        assert!(text.lines().all(|line| Path::new(line).is_file()));
        text.lines()
            .map(|line| Path::new(line).file_stem().unwrap().to_str().unwrap().into())
            .collect()
    })
}

#[test]
fn every_form_of_json_gives_the_same_split_with_no_ride_on_both_sides() {
    let workspace = workspace();
    workspace.write("2018.json", list("motor").to_string());
    workspace.write("scalabel.json", format!("\u{feff}{:#}\r\n", list("motorcycle")));
    workspace.write("header.json", json!({"config": {}, "frames": list("Motorcycle")}).to_string());
    let utf16 = format!("\u{feff}{}", list("motor"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    workspace.write("powershell.json", utf16);
    for (name, attributes, objects) in entries("motor") {
        let file =
            json!({"name": name, "frames": [{"objects": objects}], "attributes": attributes});
        workspace.write(&format!("each/{name}.json"), file.to_string());
    }

    let results =
        ["2018.json", "scalabel.json", "header.json", "powershell.json", "each"].map(|labels| {
            let rules = "--novel timeofday=night object=rider,train,motorcycle,bicycle";
            let report = split(&workspace, &format!("--labels {labels} {rules}")).code(0).stdout;
            assert!(report.contains("  2 left out for want of a label"), "{report}");
            lists(&workspace)
        });
    assert!(results.iter().all(|result| *result == results[0]));
    let [train, normal, novel] = &results[0];
    // In natural order, b000000a has the number 0 and b0000001 has 1.
    assert_eq!(*novel, [30, 0, 4].map(name));
    assert_eq!(train.len() + normal.len(), 55);
    assert!((11..14).contains(&normal.len()), "{}", normal.len());
    let trained: HashSet<_> = train.iter().map(|name| &name[..8]).collect();
    assert!(normal.iter().chain(novel).all(|name| !trained.contains(&name[..8])));

    split(&workspace, "--labels each --novel timeofday=night object=motor --seed 1").code(0);
    assert_ne!(lists(&workspace)[0], *train);
}

#[test]
fn a_label_that_does_not_answer_a_rule_is_never_normal() {
    let workspace = workspace();
    let labels = json!([
        {"name": name(0), "attributes": {"weather": "undefined"}, "labels": []},
        {"name": name(3), "attributes": {"weather": "clear"}, "labels": null},
        {"name": name(6), "attributes": {"weather": "snowy"}},
        {"name": format!("val/{}.png", name(9)), "attributes": {"weather": "clear"}, "labels": []},
    ]);
    workspace.write("labels.json", labels.to_string());
    split(&workspace, "--labels labels.json --novel weather=snowy --novel object=bus")
        .code(0)
        .says("is empty");
    assert_eq!(lists(&workspace), [vec![name(9)], vec![], vec![name(6)]]);
}

#[test]
fn an_unknown_name_or_a_damaged_file_is_explained_and_replaces_nothing() {
    let workspace = workspace();
    let text = list("motor").to_string();
    workspace.write("labels.json", &text);
    workspace.write("cut.json", &text[..text.len() / 2]);
    workspace.write("other.json", r#"{"images": [], "annotations": []}"#);
    workspace.write("lists/train.txt", "/kept.jpg");
    split(&workspace, "--labels labels.json --novel timeofday=nite")
        .code(1)
        .says("dawn/dusk, daytime, night");
    split(&workspace, "--labels labels.json --novel time=night")
        .code(1)
        .says("object, scene, timeofday, weather");
    split(&workspace, "--labels labels.json --novel night").code(2).says("timeofday=night");
    split(&workspace, "--novel timeofday=night").code(2).says("--masks");
    split(&workspace, "--labels cut.json --novel timeofday=night").code(1).says("cut.json: EOF");
    split(&workspace, "--labels other.json --novel timeofday=night").code(1).says("none of the 60");
    assert_eq!(workspace.read("lists/train.txt"), b"/kept.jpg");
}

fn mask(colour: ColorType, depth: BitDepth, row: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let width = 8 * row.len() / (depth as usize * colour.samples());
    let mut encoder = png::Encoder::new(&mut file, width as u32, 1);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == ColorType::Indexed {
        // Colours that would be riders if they were taken for ids.
        encoder.set_palette(vec![12; 3 << depth as usize]);
    }
    encoder.write_header().unwrap().write_image_data(row).unwrap();
    file
}

#[test]
fn masks_keep_their_ids_in_a_palette_or_as_grey_levels() {
    use {BitDepth::*, ColorType::*};
    let workspace = workspace();
    let masks = [
        mask(Indexed, Eight, &[0, 13, 255]),
        mask(Indexed, Eight, &[0, 18]),
        mask(Indexed, Four, &[0x0c]),
        mask(Grayscale, Eight, &[0, 12]),
        mask(Grayscale, Sixteen, &[0, 0, 0, 18]),
        mask(Rgb, Eight, &[12, 12, 12]),
        mask(Grayscale, Eight, &[255, 255]),
        mask(Rgb, Eight, &[128, 64, 128]),
    ];
    for (index, mask) in masks.iter().enumerate() {
        let suffix = if index == 3 { "_train_id" } else { "" };
        workspace.write(&format!("masks/{}{suffix}.png", name(3 * index)), mask);
    }
    let run =
        split(&workspace, "--masks masks --novel object=rider,18").code(3).says("holds colours");
    assert!(run.stdout.contains("54 left out"), "{}", run.stdout);
    assert_eq!(lists(&workspace), [vec![name(0)], vec![], [3, 6, 9, 12, 15].map(name).to_vec()]);
    split(&workspace, "--masks masks --novel object=horse").code(1).says("vegetation");
    split(&workspace, "--masks masks --novel weather=rainy").code(1).says("one of: object");
}

#[test]
fn other_frames_take_their_folder_as_their_ride() {
    let workspace = Workspace::new();
    let frames: Vec<_> = (0..40).map(|frame| format!("drive{}/{frame}.jpg", frame / 4)).collect();
    frames.iter().for_each(|frame| workspace.write(&format!("images/{frame}"), ""));
    let entry =
        |frame: &String| json!({"name": frame, "attributes": {"wet": frame.ends_with("/5.jpg")}});
    workspace.write("labels.json", frames.iter().map(entry).collect::<Value>().to_string());
    split(&workspace, "--labels labels.json --novel wet=true --test-share 0").code(0);
    assert_eq!(lists(&workspace)[1], ["4", "6", "7"]);
}

#[test]
fn frames_with_the_same_stem_take_their_own_drives_labels_or_none() {
    let workspace = Workspace::new();
    let frames = ["day1", "day2", "night1", "night2"]
        .map(|drive| (0..3).map(move |it| (drive, format!("{it}.jpg"))));
    let frames: Vec<_> = frames.into_iter().flatten().collect();
    frames.iter().for_each(|(drive, name)| workspace.write(&format!("images/{drive}/{name}"), ""));
    let labels = |drives: &[&str], entry: fn(&str, &str) -> Value| {
        let labelled = frames.iter().filter(|(drive, _)| drives.contains(drive)).map(|(drive, name)| {
            let mut entry = entry(drive, name);
            entry["attributes"] = json!({"timeofday": if drive.starts_with("day") { "daytime" } else { "night" }});
            entry
        });
        labelled.collect::<Value>().to_string()
    };
    let three = ["day1", "day2", "night1"];
    workspace.write(
        "paths.json",
        labels(&three, |drive, name| json!({"name": format!("{drive}/{name}")})),
    );
    workspace.write(
        "videos.json",
        labels(&three, |drive, name| json!({"name": name, "videoName": drive})),
    );
    for drive in three {
        workspace.write(
            &format!("files/{drive}.json"),
            labels(&[drive], |_, name| json!({"name": name})),
        );
    }
    for labels in ["paths.json", "videos.json", "files"] {
        let run = split(&workspace, &format!("--labels {labels} --novel timeofday=night")).code(0);
        assert!(run.stdout.contains("3 left out"), "{}", run.stdout);
        assert_eq!(lists(&workspace).map(|list| list.len()), [3; 3]);
        assert!(workspace.text("lists/test-novel.txt").lines().all(|line| line.contains("night1")));
    }
    workspace.write("bare.json", labels(&["day1"], |_, name| json!({"name": name})));
    split(&workspace, "--labels bare.json --novel timeofday=night")
        .code(1)
        .says("could be that of");
}

#[test]
fn label_ids_and_train_ids_give_the_same_split_and_unclear_ids_are_refused() {
    let workspace = Workspace::new();
    for frame in 0..6 {
        let (train, label) = if frame < 2 { (11, 24) } else { (2, 11) };
        let grey = |ids: &[u8]| mask(ColorType::Grayscale, BitDepth::Eight, ids);
        let name = format!("city{frame}/{frame}");
        workspace.write(&format!("images/{name}_leftImg8bit.png"), "");
        workspace.write(&format!("train/{name}.png"), grey(&[0, 0, train]));
        workspace.write(&format!("label/{name}.png"), grey(&[7, 7, label]));
        workspace
            .write(&format!("unclear/{name}.png"), grey(&[7, 7, if frame < 2 { 11 } else { 8 }]));
        workspace.write(&format!("gtFine/{name}_gtFine_labelIds.png"), grey(&[7, 7, label]));
        workspace.write(
            &format!("gtFine/{name}_gtFine_color.png"),
            mask(ColorType::Rgb, BitDepth::Eight, &[1, 2, 3]),
        );
    }
    for options in [
        "train --novel object=person",
        "label --novel object=person",
        "gtFine --novel object=person",
        "unclear --novel object=11",
        "unclear --mask-ids label --novel object=building",
    ] {
        split(&workspace, &format!("--masks {options}")).code(0);
        assert_eq!(lists(&workspace)[2], ["0_leftImg8bit", "1_leftImg8bit"]);
    }
    split(&workspace, "--masks unclear --novel object=person").code(1).says("--mask-ids");
}
