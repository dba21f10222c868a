//! `resnet` and `dino`. Random weights stand in wherever a test can do without the download.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use approx::assert_relative_eq;
use oddroad::demo::Condition;

use crate::stand_ins::{OFFLINE, random_resnet};
use crate::workspace::Workspace;

fn with_scenes() -> Workspace {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..100);
    workspace.scenes("normal", Condition::Clear, 1000..1300);
    workspace.scenes("novel", Condition::Night, 300..305);
    workspace
}

/// The model must score with no cache and no network, and alike on both executors.
fn assert_finds_night(workspace: &Workspace, options: &str) {
    let score = |data, device| {
        let arguments = format!("score model {data} {options} --device {device}");
        workspace.run_with(&OFFLINE, &arguments).code(0).rows()
    };
    let rows = score("normal novel", "cpu");
    assert!(rows[300..].iter().all(|row| row.novel), "{rows:?}");
    assert!(rows[..300].iter().filter(|row| row.novel).count() <= 30, "{rows:?}");
    for (on_cpu, on_gpu) in rows[300..].iter().zip(score("novel", "gpu")) {
        assert_relative_eq!(on_cpu.score, on_gpu.score, max_relative = 1e-3);
    }
}

#[test]
fn resnet_trains_from_a_weights_file_and_embeds_it() {
    let workspace = with_scenes();
    workspace.write("weights", random_resnet("layer4.0.conv1.weight"));
    let train = "train known --out model --weights weights --size 48x32 --epochs 3 --device cpu";
    workspace.run_with(&OFFLINE, train).code(0).says("--epochs has no effect");
    std::fs::remove_file(workspace.path("weights")).unwrap();
    assert_finds_night(&workspace, "");

    let row = workspace
        .run("score model known/0.png --format jsonl --maps maps --device cpu")
        .code(0)
        .json();
    assert_eq!(row["nearest"][0]["path"].as_str().unwrap().replace('\\', "/"), "known/0.png");
    assert!(workspace.path(row["map"].as_str().unwrap()).is_file());

    let refit = "train known --out refit --weights model --size 32x32 --grey --scorer hotelling --device cpu";
    workspace.run_with(&OFFLINE, refit).code(0).says("7 components");
    workspace
        .run("eval model --normal known --novel novel --device cpu")
        .code(0)
        .says("fitted on 100 of");
}

#[test]
fn the_weights_of_a_larger_resnet_are_refused() {
    let workspace = with_scenes();
    workspace.write("resnet34", random_resnet("layer1.2.conv1.weight"));
    workspace
        .run("train known --out model --weights resnet34")
        .code(1)
        .says("not the resnet network");
}

#[test]
fn without_the_network_the_error_says_where_to_get_the_file_and_what_needs_none() {
    let (workspace, hub) = (with_scenes(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("http://{}", hub.local_addr().unwrap());
    let hotel_portal = std::thread::spawn(move || {
        let stream = hub.accept().unwrap().0;
        let request: Vec<_> = BufReader::new(&stream)
            .lines()
            .map(Result::unwrap)
            .take_while(|it| !it.is_empty())
            .collect();
        (&stream).write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>").unwrap();
        request
    });
    let online =
        [OFFLINE[0], ("HF_HUB_OFFLINE", "0"), ("HF_ENDPOINT", &address), ("NO_PROXY", "*")];
    for (variables, cause) in
        [(&online[..], "not that file"), (&online, "refused"), (&OFFLINE, "OFFLINE is set")]
    {
        workspace
            .run_with(variables, "train known --out model --device cpu")
            .code(1)
            .says("will download timm/resnet18.a1_in1k (47 MB) and google/siglip-base-patch16-224 (816 MB)")
            .says("training will take about")
            .says(cause)
            .says("https://huggingface.co/timm/resnet18.a1_in1k/resolve/")
            .says("--method convae, classifier or ganomaly");
    }
    assert!(hotel_portal.join().unwrap()[0].starts_with("GET /timm/resnet18.a1_in1k/resolve/"));
    assert_eq!(workspace.entries(), ["known", "normal", "novel"]);
}

#[test]
#[ignore = "needs a download"]
fn downloaded_resnet_is_fetched_once() {
    let workspace = with_scenes();
    let train = "train known --out model --method resnet --size 96x64 --device cpu";
    workspace.run_with(&OFFLINE[..1], train).code(0).says("downloading timm/resnet18");
    workspace.run_with(&OFFLINE, train).code(0);
    assert!(workspace.path("hub/models--timm--resnet18.a1_in1k/snapshots").is_dir());
    assert_finds_night(&workspace, "");
}

#[test]
#[ignore = "needs a download"]
fn downloaded_dino_finds_where_an_object_is() {
    let workspace = with_scenes();
    workspace
        .run("train known --out model --method dino --size 96x70 --device cpu")
        .code(0)
        .says("size is 98x70");
    workspace.obstacles();
    let figures = workspace
        .run("eval model --novel obstacles --masks masks --json --device cpu")
        .code(0)
        .json();
    assert!(figures["pixel_ap"].as_f64() > Some(0.6), "{figures}");

    // The squares are 12 pixels wide, and their centres are 22 pixels down.
    let rows = workspace.run("score model obstacles --format jsonl --device cpu").code(0).lines();
    for (row, centre) in rows.iter().zip([8, 24, 40]) {
        let [x, y, width, height] =
            ["x", "y", "width", "height"].map(|key| row["objects"][0][key].as_u64().unwrap());
        let holds_centre = (x..x + width).contains(&centre) && (y..y + height).contains(&22);
        assert!(row["why"] == "object" && holds_centre && width <= 28, "{row}");
    }
}
