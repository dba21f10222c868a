//! MCAP bags as DATA. `tests/bags/make.py` wrote them with Foxglove's Python packages.

use image::{DynamicImage, RgbImage};
use oddroad::data::{Cameras, Footage, ImageFiles};

use crate::workspace::Workspace;

const BAGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bags");

/// The frames that each topic was made from.
fn originals() -> [RgbImage; 3] {
    ["day", "night", "day"].map(|name| {
        let whole = image::open(format!("{BAGS}/../models/{name}.png")).unwrap().into_rgb8();
        RgbImage::from_fn(32, 16, |x, y| whole[(4 * x, 4 * y)])
    })
}

fn with_bags() -> Workspace {
    let workspace = Workspace::with_convae();
    for name in ["ros2.mcap", "json.mcap"] {
        workspace.write(name, std::fs::read(format!("{BAGS}/{name}")).unwrap());
    }
    workspace
}

fn mean_difference(one: &[u8], other: &[u8]) -> f32 {
    assert_eq!(one.len(), other.len());
    one.iter().zip(other).map(|(a, &b)| f32::from(a.abs_diff(b))).sum::<f32>() / one.len() as f32
}

#[test]
fn every_kind_of_message_gives_its_frames_and_their_stamps() {
    let originals = originals();
    for (bag, topics) in [("ros2", 10), ("ros1", 2), ("protobuf", 4), ("json", 1)] {
        let files = ImageFiles::find([format!("{BAGS}/{bag}.mcap")]).unwrap();
        let footage =
            Footage::with_cameras(files, 1.try_into().unwrap(), Cameras(vec!["all".into()]));
        let mut shots: Vec<_> = footage.unwrap().shots().collect();
        shots.retain(|shot| shot.place.camera.as_deref() != Some("/32FC1"));
        assert_eq!(shots.len(), 3 * topics, "{shots:?}");
        for (index, mut shot) in shots.into_iter().enumerate() {
            let (original, topic) = (&originals[index % 3], shot.place.camera.clone().unwrap());
            assert_eq!(shot.place.frame, Some(index as u64 % 3));
            assert_eq!(shot.seconds, Some(1_700_000_000.5 + (index % 3) as f64));
            let picture = shot.take_picture().unwrap();
            let green = || original.pixels().map(|pixel| pixel[1]);
            match (&topic[1..], &picture) {
                ("mono8", _) => assert!(green().eq(picture.into_bytes())),
                ("mono16", DynamicImage::ImageLuma16(deep)) => {
                    assert!(green().map(|it| u16::from(it) << 8).eq(deep.iter().copied()));
                }
                ("rgb8" | "bgr8" | "png" | "h264" | "h265", _) => {
                    assert_eq!(picture.into_rgb8(), *original)
                }
                // These hold less than every pixel's colour, so they can only be near.
                _ => {
                    let difference = mean_difference(picture.as_bytes(), original);
                    let swapped = original.pixels().flat_map(|it| [it[2], it[1], it[0]]);
                    let wrong = mean_difference(picture.as_bytes(), &Vec::from_iter(swapped));
                    assert!(difference < 0.6 * wrong, "{topic}: {difference} and {wrong}");
                }
            }
        }
    }
}

#[test]
fn a_bag_with_several_cameras_asks_which() {
    let workspace = with_bags();
    let asks = workspace.run("score model ros2.mcap").code(1).says("/bgr8, /h264").says("--camera");
    assert!(!asks.stderr.contains("/speed"));
    workspace.run("score model ros2.mcap --camera /rear").code(1).says("no camera \"/rear\"");
    workspace
        .run("score model ros2.mcap --camera /32FC1")
        .code(3)
        .says("frames 0 to 2: the encoding");

    let rows =
        workspace.run("score model ros2.mcap --camera /png --camera h264 --every 2").code(0).rows();
    let places = rows
        .iter()
        .map(|row| (row.camera.as_deref().unwrap(), row.frame.unwrap(), row.time.unwrap()));
    let [first, last] = [1_700_000_000.5, 1_700_000_002.5];
    assert!(places.eq([
        ("/h264", 0, first),
        ("/h264", 2, last),
        ("/png", 0, first),
        ("/png", 2, last)
    ]));
    assert_eq!(workspace.run("score model json.mcap").code(0).rows().len(), 3);

    let lines =
        workspace.run("monitor model ros2.mcap --camera /png --camera /rgb8").code(0).lines();
    let cameras =
        lines.iter().map(|line| (line["camera"].as_str().unwrap(), line["time"].as_f64().unwrap()));
    assert!(
        cameras.eq([0.0, 1.0, 2.0].into_iter().flat_map(|time| [("/png", time), ("/rgb8", time)]))
    );
}

#[test]
fn a_bag_that_is_cut_or_damaged_anywhere_gives_only_right_frames_and_says_so() {
    let (workspace, originals) = (with_bags(), originals());
    for name in ["ros2.mcap", "json.mcap"] {
        let (whole, mut counts) = (workspace.read(name), std::collections::BTreeSet::new());
        let cuts = (0..whole.len()).step_by(211).map(|length| whole[..length].to_vec());
        let holes = (0..whole.len() - 9)
            .step_by(997)
            .filter(|_| name == "ros2.mcap")
            .map(|at| [&whole[..at], &[0x55; 9], &whole[at + 9..]].concat());
        for bytes in cuts.chain(holes) {
            workspace.write("broken.mcap", bytes);
            let files = ImageFiles::find([workspace.path("broken.mcap")]).unwrap();
            let footage =
                Footage::with_cameras(files, 1.try_into().unwrap(), Cameras(vec!["/png".into()]));
            let Ok(footage) = footage else { continue };
            let (mut frames, mut complaints) = (0, 0);
            for mut shot in footage.shots() {
                match shot.take_picture() {
                    Ok(picture) => {
                        let index = (shot.seconds.unwrap() - 1_700_000_000.5) as usize;
                        assert_eq!(picture.into_rgb8(), originals[index]);
                        frames += 1;
                    }
                    Err(_) => complaints += 1,
                }
            }
            assert!(frames == 3 || complaints > 0);
            counts.insert(frames);
        }
        assert!(counts.is_superset(&[1, 2, 3].into()), "{counts:?}");
    }
}

#[test]
fn rows_name_single_frames_of_videos_and_bags_in_any_order_and_as_spreadsheets_save_them() {
    let workspace = with_bags();
    workspace.drive();
    let scored =
        workspace.run("score model drive.mkv ros2.mcap drive/1003.png --camera /bgr8").code(0);
    let (lines, rows): (Vec<_>, _) = (scored.stdout.lines().collect(), scored.rows());
    let order = [25, 31, 4, 33, 30, 25, 11];
    let picked =
        [lines[0]].into_iter().chain(order.map(|it| lines[it + 1])).collect::<Vec<_>>().join("\n");
    let excel = format!("\u{feff}{}\r\n;;;\r\n", picked.replace(',', ";").replace('\n', "\r\n"));
    for text in [&picked, &excel, &picked.replace(",25,", ",25.0,")] {
        workspace.write("picked.csv", text);
        let again = workspace.run("score model picked.csv --every 7 --maps maps").code(0).rows();
        assert_eq!(again.len(), order.len());
        for (row, first) in again.iter().zip(order.map(|it| &rows[it])) {
            assert_eq!(
                (&row.path, row.frame, &row.camera, row.time),
                (&first.path, first.frame, &first.camera, first.time)
            );
            approx::assert_relative_eq!(row.score, first.score, epsilon = 1e-4);
        }
    }
    assert!(workspace.path("maps/ros2/bgr8/000001.map.png").is_file());

    workspace.write("short.csv", "frame,path\n99,drive.mkv\n2,drive.mkv\n");
    let run = workspace
        .run("score model short.csv")
        .code(3)
        .says("drive.mkv, frame 99: there is no such");
    assert_eq!(run.rows().len(), 1);
    workspace.write("other.csv", "name,weather\n");
    workspace.run("score model other.csv").code(1).says("no column named path");
}
