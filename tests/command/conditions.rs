//! `siglip`, and conditions that are described in words.

use oddroad::data::Size;
use oddroad::demo::{Condition, draw_scene};
use oddroad::{Detector, Device, Training, Weights};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use safetensors::{Dtype, SafeTensors};

use crate::stand_ins::{OFFLINE, random_resnet, write_small_siglip};
use crate::workspace::{Run, Workspace, scene};

const TRAIN: &str = "train known --out model --weights siglip/model.safetensors --device cpu";

fn with_small_siglip() -> Workspace {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..60);
    workspace.scenes("novel", Condition::Night, 100..103);
    write_small_siglip(&workspace);
    workspace
}

#[test]
fn a_model_holds_the_image_tower_in_halves_and_scores_as_it_did_before_it_was_saved() {
    let workspace = with_small_siglip();
    let weights = Weights::load(workspace.path("siglip/model.safetensors")).unwrap();
    let known = Vec::from_iter((0..60).map(|seed| scene(Condition::Clear, seed).into()));
    let training = Training::new(&Device::Cpu, weights.settings()).start_from(weights);
    let detector = training.run(&known).unwrap();
    detector.save(workspace.path("model")).unwrap();
    let loaded = Detector::load(workspace.path("model")).unwrap();
    assert_eq!(
        loaded.score(&Device::Cpu, &known).unwrap(),
        detector.score(&Device::Cpu, &known).unwrap()
    );

    let bytes = workspace.read("model");
    for (name, tensor) in SafeTensors::deserialize(&bytes).unwrap().tensors() {
        assert!(!name.starts_with("text_model") && !name.starts_with("knn"), "{name}");
        assert_eq!(tensor.dtype() == Dtype::F16, name.starts_with("vision_model"), "{name}");
    }
}

#[test]
fn an_ensemble_scores_and_refits_without_the_published_files() {
    let workspace = with_small_siglip();
    workspace.write("resnet", random_resnet("fc.weight"));
    let train = format!(
        "{TRAIN} --weights resnet --method resnet,siglip --size 24x16 --watch bike=bicycle"
    );
    workspace
        .run_with(&OFFLINE, &train)
        .code(0)
        .says("siglip cannot take every size, so its size is 16x16");
    std::fs::remove_dir_all(workspace.path("siglip")).unwrap();
    let score = |model| {
        workspace.run_with(&OFFLINE, &format!("score {model} novel --device cpu")).code(0).rows()
    };
    assert!(score("model").iter().all(|row| row.novel));

    let refit = "train known --out refit --weights model --device cpu";
    workspace.run_with(&OFFLINE, refit).code(0);
    assert_eq!(score("refit"), score("model"));
    assert!(workspace.run("info refit").code(0).stdout.contains(r#"bike="bicycle""#));
    workspace
        .run_with(&OFFLINE, &format!("{refit} --watch bus=bus"))
        .code(1)
        .says("no text encoder");
}

#[test]
fn what_cannot_be_watched_for_is_refused_by_name() {
    let workspace = with_small_siglip();
    let long = format!("long={}", "x".repeat(200));
    for (watch, code, cause) in [
        ("cyclist", 2, "write it like"),
        ("=text", 2, "a condition's name"),
        ("@SUM(A1)=text", 2, "a condition's name"),
        ("blurred=truck", 2, "camera fault"),
        ("empty=", 2, "a text to watch for"),
        (&long, 1, "too long"),
    ] {
        workspace.run_with(&OFFLINE, &format!("{TRAIN} --watch {watch}")).code(code).says(cause);
    }
    workspace
        .run_with(&OFFLINE, "train known --out model --method resnet --watch a=b")
        .code(1)
        .says("add siglip");
    workspace.write("siglip/tokenizer.json", "{}");
    workspace.run_with(&OFFLINE, TRAIN).code(1).says("cannot use the tokenizer");
    std::fs::remove_file(workspace.path("siglip/tokenizer.json")).unwrap();
    workspace.run_with(&OFFLINE, TRAIN).code(1).says("tokenizer.json in the same folder");
    assert_eq!(workspace.entries(), ["known", "novel", "siglip"]);
}

#[test]
#[ignore = "needs a download"]
fn downloaded_siglip_names_the_weather_and_what_is_watched_for() {
    let workspace = Workspace::new();
    let write = |folder: &str, condition, seeds: std::ops::Range<u64>| {
        for seed in seeds {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let frame = draw_scene(condition, Size::new(224, 126), random);
            frame.save(workspace.path(&format!("{folder}/{seed}.png"))).unwrap();
        }
    };
    write("known", Condition::Clear, 0..60);
    write("snow", Condition::Snow, 100..104);
    write("barrier", Condition::Roadworks, 200..204);
    let mut train =
        workspace.command("train known --out model --method siglip --device cpu --watch");
    Run::from(train.arg("closed=a red and white striped barrier").output().unwrap())
        .code(0)
        .says("training will take about");
    assert!(workspace.read("model").len() < 200_000_000);
    for (folder, why) in [("snow", "snow"), ("barrier", "closed")] {
        let rows = workspace
            .run_with(&OFFLINE, &format!("score model {folder} --device cpu"))
            .code(0)
            .rows();
        assert!(rows.iter().all(|row| row.why.as_deref() == Some(why)), "{rows:?}");
    }
}
