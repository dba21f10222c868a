//! Frames and lists as people really save them.

use approx::assert_relative_eq;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageEncoder, RgbImage, imageops};
use oddroad::demo::Condition;

use crate::workspace::{Workspace, scene};

fn jpeg(picture: &RgbImage, orientation: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 98);
    // A big-endian TIFF directory with one entry: tag 0x0112, one short.
    let directory = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
    encoder.set_exif_metadata([&directory[..], &[orientation], &[0; 6]].concat()).unwrap();
    encoder.encode_image(picture).unwrap();
    bytes
}

fn scores(workspace: &Workspace, data: &str) -> Vec<f32> {
    let run = workspace.run(&format!("score model {data} --scorer reconstruction --device cpu"));
    run.code(0).rows().iter().map(|row| row.score).collect()
}

#[test]
fn every_lossless_form_of_a_frame_gets_its_score() {
    let workspace = Workspace::with_model();
    let frame = DynamicImage::from(scene(Condition::Clear, 0));
    for name in ["a.png", "b.bmp", "c.ppm", "d.tif", "e.webp", "F.PNG"] {
        frame.save(workspace.path(&format!("forms/{name}"))).unwrap();
    }
    frame.to_rgba8().save(workspace.path("forms/alpha.png")).unwrap();
    frame.to_rgb16().save(workspace.path("forms/deep.png")).unwrap();
    workspace.write("forms/really a png.jpg", workspace.read("forms/a.png"));
    for stray in ["._a.png", ".DS_Store", "Thumbs.db", "notes.txt", ".cache/a.png"] {
        workspace.write(&format!("forms/{stray}"), "not a frame");
    }
    let scores = scores(&workspace, "forms");
    assert_eq!(scores.len(), 9);
    scores.iter().for_each(|&score| assert_relative_eq!(score, scores[0], max_relative = 1e-5));
}

#[test]
fn grey_and_palette_frames_get_the_score_of_their_colours() {
    let workspace = Workspace::with_model();
    let grey = DynamicImage::from(DynamicImage::from(scene(Condition::Clear, 0)).into_luma8());
    let forms = [
        grey.to_rgb8().into(),
        grey.to_luma_alpha8().into(),
        grey.to_luma16().into(),
        grey.clone(),
    ];
    for (index, form) in forms.iter().enumerate() {
        form.save(workspace.path(&format!("forms/{index}.png"))).unwrap();
    }
    grey.to_luma16().save(workspace.path("forms/deep.tiff")).unwrap();
    let file = std::fs::File::create(workspace.path("forms/palette.png")).unwrap();
    let mut encoder = png::Encoder::new(file, grey.width(), grey.height());
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter((0..=255).rev().flat_map(|level| [level; 3])));
    let indices: Vec<_> = grey.as_bytes().iter().map(|level| 255 - level).collect();
    encoder.write_header().unwrap().write_image_data(&indices).unwrap();

    let scores = scores(&workspace, "forms");
    assert_eq!(scores.len(), 6);
    scores.iter().for_each(|&score| assert_relative_eq!(score, scores[0], max_relative = 1e-5));
}

#[test]
fn mixed_sizes_and_portrait_frames_reach_train_score_and_monitor_alike() {
    let workspace = Workspace::new();
    for seed in 0..40 {
        let [width, height] = [[48, 32], [96, 54], [27, 48], [1, 1]][seed % 4];
        let frame = imageops::resize(
            &scene(Condition::Clear, seed as u64),
            width,
            height,
            imageops::Triangle,
        );
        frame.save(workspace.path(&format!("known/{seed}.png"))).unwrap();
    }
    let options = "--method convae --size 16x8 --epochs 1 --scorer knn --neighbours 1 --device cpu";
    let listed = workspace.run(&format!("train known --out model {options}")).code(0).stdout;
    let rows = workspace.run("score model known --device cpu").code(0).rows();
    let lines = workspace.run("monitor model known --device cpu").code(0).lines();
    // A fitted frame is its own nearest neighbour only if both commands prepare it alike.
    let highest = rows.iter().map(|row| row.score).fold(0.0, f32::max);
    let fitted = workspace.run("info model --json").code(0).json()["fitted_frames"].clone();
    let own_neighbours = rows.iter().filter(|row| row.score < 2e-3 * highest).count();
    assert!(own_neighbours > 10 && fitted == own_neighbours, "{fitted} are fitted\n{listed}");
    for (row, line) in rows.iter().zip(lines) {
        assert_relative_eq!(
            row.score,
            line["score"].as_f64().unwrap() as f32,
            epsilon = 2e-3 * highest
        );
    }
}

#[test]
fn a_jpeg_is_turned_upright() {
    let workspace = Workspace::with_model();
    let frame = scene(Condition::Clear, 0);
    frame.save(workspace.path("plain.png")).unwrap();
    workspace.write("tagged.jpg", jpeg(&imageops::rotate270(&frame), 6));
    workspace.write("sideways.jpg", jpeg(&imageops::rotate270(&frame), 1));
    let scores = scores(&workspace, "plain.png tagged.jpg sideways.jpg");
    assert!((scores[1] - scores[0]).abs() < (scores[2] - scores[0]).abs() / 5.0, "{scores:?}");
}

#[test]
fn stray_bytes_around_a_jpegs_segments_change_nothing() {
    let workspace = Workspace::with_model();
    let whole = jpeg(&scene(Condition::Clear, 0), 1);
    let tables = whole.windows(2).position(|marker| marker == [0xff, 0xdb]).unwrap();
    workspace.write("whole.jpg", &whole);
    workspace
        .write("stray.jpg", [&whole[..tables], b"stray!", &whole[tables..], &[0; 99]].concat());
    let scores = scores(&workspace, "whole.jpg stray.jpg");
    assert_relative_eq!(scores[0], scores[1], max_relative = 1e-5);
}

#[test]
fn a_damaged_frame_is_named_and_never_scored() {
    let workspace = Workspace::with_model();
    workspace.scenes("new", Condition::Clear, 0..2);
    let (jpeg, png) = (jpeg(&scene(Condition::Clear, 0), 1), workspace.read("new/0.png"));
    let damaged: [(_, &[u8], _); 6] = [
        ("0-cut.jpg", &jpeg[..jpeg.len() * 3 / 4], "the JPEG is cut short"),
        ("0-cut.png", &png[..png.len() / 2], ""),
        ("empty.jpg", b"", "the file is empty"),
        ("page.jpg", b"<html>404</html>", "it is not a JPEG"),
        ("phone.heic", b"\0\0\0\x18ftypheic", "it is not a JPEG"),
        ("vast.ppm", b"P6 100000 100000 255 ", "at 100000x100000 it is over the limit"),
    ];
    let whole = scores(&workspace, "new");
    damaged.iter().for_each(|(name, bytes, _)| workspace.write(&format!("new/{name}"), bytes));

    let mut run = workspace.run("score model new --scorer reconstruction --device cpu").code(3);
    for (name, _, cause) in damaged {
        run = run.says(&format!("{name}: {cause}"));
    }
    assert_eq!(run.paths(), ["new/0.png", "new/1.png"]);
    run.rows()
        .iter()
        .zip(whole)
        .for_each(|(row, score)| assert_relative_eq!(row.score, score, max_relative = 1e-5));
    workspace
        .run("eval model --normal new --novel new/1.png --device cpu")
        .code(3)
        .says("empty.jpg");
    workspace
        .run("eval model --normal new --novel new/empty.jpg")
        .code(1)
        .says("no readable novel");
}

#[test]
fn lists_work_as_windows_saves_them() {
    let workspace = Workspace::with_model();
    workspace.scenes("set/new", Condition::Clear, 0..2);
    let text = "\u{feff}set/new/1.png\r\n\r\n\"set/new/0.png\" \r\n";
    workspace.write("utf-8.txt", text);
    workspace
        .write("utf-16.TXT", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    workspace.write("set/beside.txt", "new/1.png\nnew/0.png");
    workspace.write("dir.txt", "set\\new\\1.png\r\nset\\new\\0.png\r\n");
    for list in ["utf-8.txt", "utf-16.TXT", "set/beside.txt", "dir.txt"] {
        let run = workspace.run(&format!("score model {list} --device cpu")).code(0);
        assert_eq!(run.paths(), ["set/new/1.png", "set/new/0.png"]);
    }

    workspace.scenes("new", Condition::Night, 0..2);
    workspace.run("score model set/beside.txt").code(1).says("both here and beside the list");
    workspace.pipe("new/0.png\ngone.png", "score model - --device cpu").code(3).says("gone.png");
}

#[test]
fn a_source_without_frames_says_what_it_holds() {
    let workspace = Workspace::with_model();
    workspace.write("arrays/0.npy", "");
    workspace
        .run("score model arrays")
        .code(1)
        .says("the files in arrays are in a format that cannot be read: .npy");
    workspace.write("phone/0.HEIC", "");
    workspace.run("train phone --out other").code(1).says("cannot be read: .heic");
    workspace.run("score model missing").code(1).says("cannot read missing");
}

#[cfg(target_os = "linux")]
#[test]
fn links_loops_and_names_that_are_not_utf8_work() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    let workspace = Workspace::with_model();
    workspace.scenes("elsewhere", Condition::Clear, 0..1);
    symlink("../elsewhere", workspace.path("new/linked")).unwrap();
    symlink("../new", workspace.path("new/loop")).unwrap();
    symlink("nowhere", workspace.path("new/broken.png")).unwrap();
    let latin1 = workspace.path("new").join(OsStr::from_bytes(b"stra\xdfe.png"));
    std::fs::write(latin1, workspace.read("elsewhere/0.png")).unwrap();

    workspace.run("score model new --out scores --device cpu").code(3).says("broken.png");
    let scores = workspace.read("scores");
    let lines = scores.split(|&byte| byte == b'\n');
    let paths: Vec<_> = lines.filter_map(|line| line.split(|&byte| byte == b',').next()).collect();
    assert_eq!(paths, [&b"path"[..], b"new/linked/0.png", b"new/stra\xdfe.png", b""]);

    workspace.write("list.txt", b"new/stra\xdfe.png\n");
    assert_eq!(workspace.run("monitor model list.txt --device cpu").code(0).lines().len(), 1);
    let row = workspace
        .run("score model list.txt --format jsonl --maps maps --device cpu")
        .code(0)
        .json();
    assert_eq!(row["path"], "new/stra\u{fffd}e.png");
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_gives_each_frame_once_and_names_what_it_passes_over() {
    let workspace = Workspace::with_model();
    workspace.scenes("card/monday", Condition::Clear, 0..2);
    workspace.scenes("card/@eaDir/0.png", Condition::Clear, 0..1);
    workspace.ffmpeg("-i card/monday/%d.png -c:v png -f mov card/drive.insv");
    workspace.write("card/drive.rec", workspace.read("card/drive.insv"));
    workspace.write("card/drive.gpx", "<gpx>");
    std::os::unix::fs::symlink("monday", workspace.path("card/latest")).unwrap();
    let run = workspace.run("score model card --device cpu").code(0).says("hold no frames: 1 .gpx");
    let names =
        ["drive.insv", "drive.insv", "drive.rec", "drive.rec", "monday/0.png", "monday/1.png"];
    assert_eq!(run.paths(), names.map(|name| format!("card/{name}")));

    workspace.scenes("card/locked", Condition::Clear, 0..1);
    // Root must first give up its right to read anything.
    let score = "score model card --device cpu";
    let as_root = format!("exec setpriv --bounding-set=-all --inh-caps=-all \"$0\" {score}");
    let run =
        workspace.run_after(&format!("chmod 0 card/locked; [ $(id -u) != 0 ] || {as_root}"), score);
    workspace.run_after("chmod 700 card/locked", "--version");
    assert_eq!(run.code(3).says("card/locked: Permission denied").rows().len(), 6);
}
