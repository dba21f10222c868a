//! `score --maps` and `eval --masks`

use image::{GrayImage, Rgb, RgbImage};
use oddroad::demo::Condition;

use crate::workspace::Workspace;

#[test]
fn each_frame_gets_a_map_of_its_own_shape_and_name() {
    let workspace = Workspace::with_convae();
    workspace.drive();
    for (name, width) in
        [("new/a/1.png", 30), ("new/b/1.png", 70), ("new/b/1.bmp", 90), ("other/1.v2.png", 20)]
    {
        RgbImage::new(width, 50).save(workspace.path(name)).unwrap();
    }
    let score = "score model new other/1.v2.png drive.mkv --every 25 --format jsonl --maps maps";
    let maps = workspace.run(score).code(0).lines().into_iter().map(|row| {
        let path = row["map"].as_str().unwrap().replace('\\', "/");
        format!("{path} {:?}", image::image_dimensions(workspace.path(&path)).unwrap())
    });
    let expected = [
        "maps/a/1.map.png (30, 50)",
        "maps/b/1.map.png (90, 50)",
        "maps/b/1-2.map.png (70, 50)",
        "maps/1.v2.map.png (20, 50)",
        "maps/drive/000000.map.png (48, 32)",
        "maps/drive/000025.map.png (48, 32)",
    ];
    assert_eq!(maps.collect::<Vec<_>>(), expected);
    workspace.run("score model new maps --maps maps").code(1).says("one of the inputs");
}

#[test]
fn raw_maps_hold_the_values_that_the_library_gives() {
    let workspace = Workspace::with_convae();
    workspace.obstacles();
    workspace.run("score model obstacles/0.png --raw-maps").code(2);
    workspace.run("score model obstacles/0.png --maps maps --raw-maps --device cpu").code(0);
    let detector = oddroad::Detector::load(workspace.path("model")).unwrap();
    let extras = oddroad::Extras { map: true, ..Default::default() };
    let mut scoring = detector.scoring_with(&oddroad::Device::Cpu, 1, extras).unwrap();
    let frames = [image::open(workspace.path("obstacles/0.png")).unwrap()];
    let map = scoring.find_all(&frames).unwrap().remove(0).map.unwrap();

    let file = workspace.read("maps/0.map.npy");
    let (header, values) = file.split_at(file.len() - 4 * map.len());
    assert!(String::from_utf8_lossy(header).contains("'shape': (16, 24)"));
    assert!(values.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).eq(map));
}

#[test]
fn maps_share_one_scale_and_are_hottest_on_the_object() {
    let workspace = Workspace::with_convae();
    workspace.obstacles();
    workspace.scenes("plain", Condition::Clear, 7..8);
    workspace.run("score model plain --maps alone").code(0);
    workspace.run("score model obstacles plain --maps maps").code(0);
    let open = |name| image::open(workspace.path(name)).unwrap().into_rgb8();
    let pairs =
        open("alone/7.map.png").into_raw().into_iter().zip(open("maps/7.map.png").into_raw());
    assert!(pairs.into_iter().all(|(alone, among)| alone.abs_diff(among) <= 2));
    // The coldest colour only darkens, so what a map adds to the red is heat.
    let (map, frame) = (open("maps/0.map.png"), open("obstacles/0.png"));
    let reddening = |at: (u32, u32)| i32::from(map[at][0]) - i32::from(frame[at][0]);
    assert!(reddening((9, 19)) > 50 && reddening((24, 28)) < 0);
}

#[test]
fn masks_give_the_pixel_figures_in_any_form_and_a_bad_one_is_named() {
    let workspace = Workspace::with_convae();
    workspace.obstacles();
    let eval = "eval model --novel obstacles --masks masks --json";
    let figures = workspace.run(eval).code(0).json();
    assert!(
        figures["pixel_ap"].as_f64() > Some(0.9) && figures["pixel_auroc"].as_f64() > Some(0.95)
    );
    assert!(figures.get("auroc").is_none());

    let grey = image::open(workspace.path("masks/0.png")).unwrap().into_luma8();
    RgbImage::from_fn(48, 32, |x, y| Rgb([0, 0, 100 * grey[(x, y)][0]]))
        .save(workspace.path("masks/0.png"))
        .unwrap();
    workspace.scenes("normal", Condition::Clear, 500..503);
    let both = workspace.run(&format!("{eval} --normal normal")).code(0).json();
    let plain = workspace.run("eval model --novel obstacles --normal normal --json").code(0).json();
    assert!(plain["auroc"].is_number());
    assert_eq!((&both["pixel_ap"], &both["auroc"]), (&figures["pixel_ap"], &plain["auroc"]));

    GrayImage::new(32, 48).save(workspace.path("masks/1.png")).unwrap();
    std::fs::remove_file(workspace.path("masks/2.png")).unwrap();
    workspace.run(eval).code(3).says("1.png: it is 32x48").says("2.png: there is none");
    workspace.run("eval model --novel obstacles").code(2);
}

#[test]
fn a_model_that_cannot_localise_says_so_before_the_work() {
    let workspace = Workspace::new();
    workspace.write("model", include_bytes!("../models/classifier.safetensors"));
    workspace.obstacles();
    for arguments in
        ["score model obstacles --maps maps", "eval model --novel obstacles --masks masks"]
    {
        workspace.run(arguments).code(1).says("a classifier model cannot say where");
    }
}

#[test]
fn void_pixels_are_left_out_and_masks_may_have_the_usual_endings() {
    let workspace = Workspace::with_convae();
    workspace.obstacles();
    for index in 0..3 {
        let mut mask =
            image::open(workspace.path(&format!("masks/{index}.png"))).unwrap().into_luma8();
        for ending in ["mask", "labels_semantic", "gtFine_labelIds"] {
            mask.save(workspace.path(&format!("{ending}/{index}_{ending}.png"))).unwrap();
        }
        mask.iter_mut().take(48 * 10).for_each(|id| *id = 255);
        mask.save(workspace.path(&format!("void/{index}.png"))).unwrap();
    }
    let auroc = |masks| {
        workspace
            .run(&format!("eval model --novel obstacles --masks {masks} --json"))
            .code(0)
            .json()["pixel_auroc"]
            .as_f64()
    };
    assert_eq!(["mask", "labels_semantic", "gtFine_labelIds"].map(auroc), [auroc("masks"); 3]);
    assert!(auroc("void") > Some(0.95));
}
