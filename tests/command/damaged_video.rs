//! Video as cameras and networks really deliver it. `scripts/test-ignored` runs these tests on the
//! newest ffmpeg too.

use std::collections::BTreeMap;

use approx::assert_relative_eq;

use crate::workspace::{Run, Workspace};

const X264: &str = "-c:v libx264 -crf 14 -preset veryfast -x264-params keyint=15:scenecut=0";

/// Encodes `frames` of a moving pattern.
fn encode(workspace: &Workspace, frames: usize, options: &str) {
    let source = "-f lavfi -i testsrc2=size=192x128:rate=25";
    workspace.ffmpeg(&format!("-y {source} -frames:v {frames} {options}"));
}

fn score(workspace: &Workspace, arguments: &str) -> Run {
    workspace.run(&format!("score model {arguments} --scorer reconstruction --device cpu"))
}

fn by_frame(run: &Run) -> BTreeMap<u64, f32> {
    run.rows().iter().map(|row| (row.frame.unwrap(), row.score)).collect()
}

fn scores(run: &Run) -> Vec<f32> {
    run.rows().iter().map(|row| row.score).collect()
}

/// The units of a bare H.264 stream, each with its start code.
fn units(stream: &[u8]) -> Vec<Vec<u8>> {
    bstr::ByteSlice::split_str(stream, b"\0\0\x01")
        .skip(1)
        .map(|unit| [b"\0\0\x01", unit].concat())
        .collect()
}

fn from_sixth_picture(stream: &[u8]) -> Vec<u8> {
    let units = units(stream);
    let mut pictures = (0..).zip(&units).filter(|(_, unit)| matches!(unit[3] & 31, 1 | 5));
    units[pictures.nth(5).unwrap().0..].concat()
}

#[test]
fn errors_that_harm_no_pixel_lose_no_frame() {
    let workspace = Workspace::with_convae();
    // Every file below holds this one encoding, since x264 need not give the same pixels twice.
    encode(&workspace, 60, &format!("{X264} segment.ts"));
    workspace.ffmpeg("-i segment.ts -c copy plain.h264");
    let plain = scores(&score(&workspace, "plain.h264").code(0));
    let telemetry = b"\0\0\x01\x06\x05\xc8a-camera's-own-telemetry\x80";
    let noisy = units(&workspace.read("plain.h264")).into_iter().map(|unit| match unit[3] & 31 {
        5 => [&telemetry[..], &unit].concat(),
        _ => unit,
    });
    workspace.write("sei.h264", noisy.collect::<Vec<_>>().concat());
    assert_eq!(scores(&score(&workspace, "sei.h264").code(0)), plain);
    let lines = workspace.run("monitor model sei.h264").code(0).lines();
    assert!(lines.iter().all(|line| line["reason"] != "unreadable"));

    workspace.write("joined.ts", workspace.read("segment.ts").repeat(2));
    assert_eq!(scores(&score(&workspace, "joined.ts").code(0)), plain.repeat(2));

    workspace
        .ffmpeg("-i segment.ts -f lavfi -i sine=d=2.4 -c:v copy -c:a aac -bsf:a noise=3 audio.ts");
    assert_eq!(scores(&score(&workspace, "audio.ts").code(0)), plain);
}

#[test]
fn a_stream_that_is_joined_late_gives_every_whole_frame() {
    let workspace = Workspace::with_convae();
    encode(&workspace, 60, &format!("{X264} plain.h264"));
    workspace.write("late.h264", from_sixth_picture(&workspace.read("plain.h264")));
    let late = score(&workspace, "late.h264").code(3).says("left out the start of late.h264");
    assert_eq!(scores(&late), scores(&score(&workspace, "plain.h264"))[15..]);

    encode(&workspace, 60, &format!("{X264}:intra-refresh=1:bframes=0 refresh.h264"));
    workspace.write("late.h264", from_sixth_picture(&workspace.read("refresh.h264")));
    let late = scores(&score(&workspace, "late.h264"));
    assert!(
        late.len() >= 30 && scores(&score(&workspace, "refresh.h264")).ends_with(&late),
        "{late:?}"
    );
}

#[test]
fn exactly_the_torn_frames_of_motion_jpeg_are_left_out() {
    let workspace = Workspace::with_convae();
    encode(&workspace, 60, "-q:v 3 -start_number 0 %d.jpg");
    let frames = (0..60).map(|number| workspace.read(&format!("{number}.jpg")));
    workspace.write("whole.mjpeg", frames.clone().collect::<Vec<_>>().concat());
    let torn = frames.enumerate().map(|(number, frame)| match number {
        10 | 20 | 21 | 22 | 59 => [&frame[..frame.len() / 2], b"\xff\xd9"].concat(),
        _ => frame,
    });
    workspace.write("torn.mjpeg", torn.collect::<Vec<_>>().concat());
    let mut expected = by_frame(&score(&workspace, "whole.mjpeg").code(0));
    expected.retain(|number, _| ![10, 20, 21, 22, 59].contains(number));
    let run = score(&workspace, "torn.mjpeg").code(3).says("frames 20 to 22: the video is damaged");
    assert_eq!((by_frame(&run), run.stderr.matches("cannot read").count()), (expected.clone(), 3));
    expected.retain(|number, _| number % 4 == 0);
    assert_eq!(by_frame(&score(&workspace, "torn.mjpeg --every 4").code(3)), expected);
}

#[test]
fn lost_packets_cost_the_frames_up_to_a_key_frame_or_until_the_damage_expires() {
    let workspace = Workspace::with_convae();
    let refresh = "-c:v libx265 -preset veryfast -x265-params intra-refresh=1:keyint=15:bframes=0:log-level=none";
    for (codec, is_exact, most_lost) in [(X264, true, 20), (refresh, false, 70)] {
        encode(&workspace, 150, &format!("{codec} whole.ts"));
        let (packets, whole) = (workspace.read("whole.ts"), score(&workspace, "whole.ts").rows());
        // Two packets from the middle of a frame, a fifth of the way in.
        let packets: Vec<_> = packets.chunks(188).collect();
        let goes_on =
            |it: &usize| packets[*it..*it + 3].iter().all(|packet| packet[1..3] == [1, 0]);
        let lost = (packets.len() / 5..).find(goes_on).unwrap();
        workspace.write("lossy.ts", [&packets[..lost], &packets[lost + 2..]].concat().concat());
        let run = score(&workspace, "lossy.ts").code(3);
        let rows = run.rows();
        assert!((150 - most_lost..150).contains(&rows.len()), "{}", run.stderr);
        assert_eq!(run.stderr.matches("cannot read").count(), 1);
        for row in rows {
            let intact = whole.iter().find(|it| it.time == row.time).unwrap();
            assert_relative_eq!(
                row.score,
                intact.score,
                max_relative = if is_exact { 0.0 } else { 0.02 }
            );
        }
    }
}

#[test]
fn the_default_track_is_taken_and_the_others_are_named() {
    let workspace = Workspace::with_convae();
    encode(&workspace, 9, "-c:v mpeg4 front.mp4");
    encode(&workspace, 9, "-c:v mpeg4 -vf lutyuv=y=val/5,scale=64:48 rear.mp4");
    let [front, rear] =
        ["front.mp4", "rear.mp4"].map(|name| scores(&score(&workspace, name).code(0)));
    let join = "-y -i rear.mp4 -i front.mp4 -map 0 -map 1 -c copy";
    for (marks, expected, other) in
        [("0 -disposition:v:1 default", &front, 0), ("default -disposition:v:1 0", &rear, 1)]
    {
        workspace.ffmpeg(&format!("{join} -disposition:v:0 {marks} both.mp4"));
        let run = score(&workspace, "both.mp4")
            .code(3)
            .says(&format!("left out camera {other} of both.mp4"));
        assert_eq!(scores(&run), *expected);
    }
    assert_eq!(scores(&score(&workspace, "both.mp4 --camera 1").code(0)), front);
    let all = score(&workspace, "both.mp4 --camera all").code(0);
    assert_eq!(scores(&all), [rear, front].concat());
    let last = all.rows().pop().unwrap();
    assert_eq!((last.camera.as_deref(), last.frame, last.time), (Some("1"), Some(8), Some(0.32)));
    score(&workspace, "both.mp4 --camera 2").code(3).says("no camera 2");
}

#[test]
fn a_video_that_changes_size_keeps_its_numbers() {
    let workspace = Workspace::with_convae();
    encode(&workspace, 10, &format!("{X264} large.h264"));
    encode(&workspace, 10, &format!("{X264} -s 96x64 small.h264"));
    workspace
        .write("both.h264", ["large.h264", "small.h264"].map(|it| workspace.read(it)).concat());
    let (all, some) = (
        by_frame(&score(&workspace, "both.h264").code(0)),
        score(&workspace, "both.h264 --every 3").code(0),
    );
    assert_eq!((all.len(), some.rows().len()), (20, 7));
    for (number, score) in by_frame(&some) {
        assert_eq!(score, all[&number]);
    }
}
