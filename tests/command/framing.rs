//! `--crop`, `--ignore` and `--bit-depth`, and frames that differ from the known ones.

use image::{GrayImage, ImageBuffer, Luma, Rgb, imageops};
use oddroad::demo::Condition;

use crate::workspace::{Workspace, scene};

const TRAIN: &str = "--method convae --size 24x16 --batch 8 --epochs 2 --scorer knn --device cpu";

type Widen = fn(u16) -> u16;

/// Writes 60 known frames, and one more by day and by night, in grey and with these 16-bit values.
fn deep_scenes(workspace: &Workspace, folder: &str, value: Widen) {
    let frames = (0..61).map(|it| (Condition::Clear, it)).chain([(Condition::Night, 61)]);
    for (condition, seed) in frames {
        let mut grey = imageops::grayscale(&scene(condition, seed));
        // A clipped highlight, as most real frames have.
        (0..3).for_each(|x| grey[(x, 0)].0 = [255]);
        let deep = ImageBuffer::from_fn(48, 32, |x, y| Luma([value(grey[(x, y)][0].into())]));
        let part = if seed < 60 { "known" } else { "new" };
        deep.save(workspace.path(&format!("{folder}/{part}/{seed}.png"))).unwrap();
    }
}

#[test]
fn a_model_takes_its_depth_from_the_known_frames_and_refuses_another() {
    let workspace = Workspace::new();
    let depths: [(_, Widen, _); 4] = [
        ("16", |it| it * 257, "a bit depth of 16"),
        ("10", |it| it * 4 + it / 64, "a bit depth of 10"),
        ("12", |it| it * 16 + it / 16, "a bit depth of 12"),
        ("thermal", |it| 7000 + it * 3, "a 16-bit range from 7"),
    ];
    let scores = depths.map(|(name, value, found)| {
        deep_scenes(&workspace, name, value);
        workspace
            .run(&format!("train {name}/known --out {name}/model {TRAIN}"))
            .code(0)
            .says(found);
        let rows =
            workspace.run(&format!("score {name}/model {name}/new --device cpu")).code(0).rows();
        assert!(!rows[0].novel && rows[1].novel, "{name}: {rows:?}");
        rows[1].score
    });
    assert_eq!([scores[1], scores[2]], [scores[0]; 2]);

    workspace.scenes("8/new", Condition::Clear, 60..61);
    workspace.write("8/model", Workspace::with_convae().read("model"));
    for (model, others) in [
        ("8", "10 12 thermal"),
        ("10", "8 12 16"),
        ("12", "8 10 16 thermal"),
        ("thermal", "8 10 16"),
    ] {
        for other in others.split(' ') {
            let run = workspace
                .run(&format!("score {model}/model {other}/new/60.png --device cpu"))
                .code(3);
            assert!(run.says("60.png: it").says("but the known frames have").rows().is_empty());
        }
    }

    workspace.run(&format!("train 10/known --out model --bit-depth 11 {TRAIN}")).code(0);
    assert_eq!(workspace.run("info model --json").code(0).json()["depth"]["bits"], 11);
    workspace.run("train 10/known --out model --bit-depth 17").code(2).says("from 1 to 16");

    // A video and a recording keep the values too.
    workspace.ffmpeg("-start_number 61 -i 12/new/%d.png -c:v ffv1 deep.mkv");
    workspace
        .run(&format!("monitor 12/model {} --fps 1 --record kept", "12/new/61.png ".repeat(4)))
        .code(0);
    for data in ["deep.mkv", "kept"] {
        let rows = workspace.run(&format!("score 12/model {data} --device cpu")).code(0).rows();
        approx::assert_relative_eq!(rows[0].score, scores[0], max_relative = 1e-5);
    }
}

#[test]
fn what_is_cropped_or_ignored_changes_no_score_and_gets_no_heat() {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..60);
    workspace.ffmpeg("-i known/%d.png -c:v png known.mkv");
    // The mask has twice the frames' size, and covers their top left corner.
    GrayImage::from_fn(96, 64, |x, y| Luma([u8::from(x < 40 && y < 16)]))
        .save(workspace.path("clock.png"))
        .unwrap();
    let is_hidden = |x, y| y >= 26 || (x < 20 && y < 8);
    let mut frame = scene(Condition::Clear, 99);
    frame.save(workspace.path("new/0.png")).unwrap();
    frame
        .enumerate_pixels_mut()
        .filter(|it| is_hidden(it.0, it.1))
        .for_each(|it| *it.2 = Rgb([255, 0, 255]));
    frame.save(workspace.path("new/1.png")).unwrap();

    let scores = |model| {
        Vec::from_iter(
            workspace
                .run(&format!("score {model} new --maps maps --report page.html --device cpu"))
                .code(0)
                .rows()
                .iter()
                .map(|it| it.score),
        )
    };
    for (data, model) in [("known", "images"), ("known.mkv", "video")] {
        workspace
            .run(&format!("train {data} --out {model} --crop 0,0,48,26 --ignore clock.png {TRAIN}"))
            .code(0);
    }
    workspace.run("train known --out refit --weights images --epochs 0 --device cpu").code(0);
    for model in ["video", "refit", "images"] {
        assert_eq!(scores(model), [scores("images")[0]; 2]);
    }
    assert!(!workspace.text("page.html").contains("moved or changed"));
    let map = image::open(workspace.path("maps/1.map.png")).unwrap().into_rgb8();
    assert!(
        map.enumerate_pixels().all(|(x, y, pixel)| (*pixel == frame[(x, y)]) == is_hidden(x, y))
    );
    let lines = workspace.run("monitor images new --device cpu").code(0).lines();
    assert_eq!(lines[0]["score"], lines[1]["score"]);
    assert!(workspace.run("info images").code(0).stdout.contains("0,0,48,26"));

    GrayImage::from_fn(32, 48, |x, _| Luma([x as u8])).save(workspace.path("upright.png")).unwrap();
    GrayImage::new(48, 32).save(workspace.path("black.png")).unwrap();
    for (options, code, cause) in [
        ("--crop 10,0,48,26", 1, "which are 48x32"),
        ("--crop 0,0,48", 2, "not a crop"),
        ("--ignore upright.png", 1, "the mask is 32x48"),
        ("--ignore black.png", 1, "marks no pixel"),
    ] {
        workspace.run(&format!("train known --out other {options} {TRAIN}")).code(code).says(cause);
    }
}

#[test]
fn another_shape_and_a_lack_of_colour_are_each_said_once() {
    let workspace = Workspace::with_convae();
    for seed in 0..3 {
        let frame = scene(Condition::Clear, seed);
        imageops::resize(&frame, 96, 64, imageops::Triangle)
            .save(workspace.path(&format!("larger/{seed}.png")))
            .unwrap();
        imageops::rotate90(&frame).save(workspace.path(&format!("odd/tall{seed}.png"))).unwrap();
        imageops::grayscale(&frame).save(workspace.path(&format!("odd/grey{seed}.png"))).unwrap();
    }
    assert!(!workspace.run("score model larger").code(0).stderr.contains("warning"));
    let run = workspace
        .run("score model odd")
        .code(0)
        .says("tall0.png is 32x48")
        .says("grey0.png has no colour");
    assert_eq!(run.stderr.matches("warning").count(), 2);
}
