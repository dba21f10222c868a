//! Video as DATA.

use approx::assert_relative_eq;
use oddroad::demo::Condition;

use crate::workspace::Workspace;

fn with_drive() -> Workspace {
    let workspace = Workspace::with_convae();
    workspace.drive();
    workspace
}

#[test]
fn a_videos_frames_score_as_the_same_images_do() {
    let workspace = with_drive();
    let images = workspace.run("score model drive").code(0).rows();
    // ffmpeg would take this name for an option, a protocol and a pattern.
    let name = if cfg!(windows) { "-i%d.mkv" } else { "-http:%d.mkv" };
    workspace.write(name, workspace.read("drive.mkv"));
    for every in [1, 7] {
        let rows = workspace.pipe(name, &format!("score model - --every {every}")).code(0).rows();
        assert_eq!(rows.len(), 30_usize.div_ceil(every));
        for (row, (number, image)) in rows.iter().zip((0..).zip(&images).step_by(every)) {
            assert_eq!(row.frame, Some(number));
            assert_relative_eq!(row.score, image.score, epsilon = 1e-4);
        }
    }
}

#[test]
fn train_eval_and_select_take_videos_among_images() {
    let workspace = with_drive();
    workspace.scenes("known", Condition::Clear, 0..60);
    workspace.ffmpeg("-i known/%d.png -c:v png known.mkv");
    let options = "drive/1000.png --method convae --size 24x16 --epochs 2 --device cpu";
    workspace.run(&format!("train known {options} --out images")).code(0);
    let listed = workspace.run(&format!("train known.mkv {options} --out video")).code(0).stdout;
    assert!(listed.contains("known.mkv, frame "));
    let rows = |model| workspace.run(&format!("score {model} drive --device cpu")).code(0).rows();
    assert_eq!(rows("video"), rows("images"));

    workspace.write("novel/tunnel/drive.mkv", workspace.read("drive.mkv"));
    let figures =
        workspace.run("eval model --normal known --novel novel --every 10 --json").code(0).json();
    assert_eq!(figures["kinds"]["tunnel"]["confusion"]["false_negatives"], 2);
    assert!(workspace.run("select model drive.mkv --budget 1").code(0).rows()[0].frame >= Some(20));
}

#[test]
fn an_uneven_frame_rate_neither_repeats_nor_drops_frames_and_keeps_its_times() {
    let workspace = with_drive();
    workspace.ffmpeg(
        "-i drive.mkv -vf select=lt(n\\,3)+eq(n\\,20) -fps_mode passthrough -c:v png uneven.mkv",
    );
    let lines = workspace.run("monitor model uneven.mkv").code(0).lines();
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["time"])), [0.0, 0.05, 0.1, 1.0]);
}

#[test]
fn a_damaged_video_is_named_and_its_whole_frames_are_still_scored() {
    let workspace = with_drive();
    workspace.ffmpeg("-i drive.mkv -s 192x128 -c:v mpeg4 -q:v 2 -g 10 lossy.avi");
    let (whole, mut bytes) =
        (workspace.run("score model lossy.avi").code(0).rows(), workspace.read("lossy.avi"));
    let middle = bytes.len() / 2;
    workspace.write("cut.avi", &bytes[..middle]);
    bytes[middle..middle + 60].fill(0);
    workspace.write("holed.avi", bytes);
    workspace.write("page.mp4", "<html>");
    for (name, cause, least) in
        [("cut.avi", "damaged", 5), ("holed.avi", "damaged", 5), ("page.mp4", "no video", 0)]
    {
        let rows = workspace
            .run(&format!("score model {name} drive/1000.png"))
            .code(3)
            .says(name)
            .says(cause)
            .rows();
        assert!((least + 1..31).contains(&rows.len()), "{name} has {} rows", rows.len());
        for row in &rows[..rows.len() - 1] {
            assert_relative_eq!(
                row.score,
                whole[row.frame.unwrap() as usize].score,
                epsilon = 1e-4
            );
        }
    }
}

#[test]
fn a_torn_frame_of_motion_jpeg_is_an_alarm_and_the_next_is_not() {
    let workspace = with_drive();
    workspace.ffmpeg("-i drive.mkv -frames:v 3 -s 192x128 -q:v 2 drive/%d.jpg");
    let [first, torn, last] =
        [1, 2, 3].map(|number| workspace.read(&format!("drive/{number}.jpg")));
    workspace.write(
        "torn.mjpeg",
        [&first[..], &torn[..torn.len() * 3 / 4], b"\xff\xd9", &last].concat(),
    );
    let lines = workspace.run("monitor model torn.mjpeg").code(3).lines();
    assert_eq!(
        Vec::from_iter(lines.iter().map(|it| it["reason"].as_str())),
        [None, Some("unreadable"), None]
    );
}

#[test]
fn the_lack_of_ffmpeg_is_a_clear_error_only_where_it_is_needed() {
    let (workspace, bare) = (with_drive(), [("PATH", "")]);
    for arguments in
        ["score model drive.mkv", "monitor model rtsp://localhost/1", "train drive.mkv --out other"]
    {
        workspace
            .run_with(&bare, &format!("{arguments} --device cpu"))
            .code(1)
            .says("install ffmpeg");
    }
    workspace.run_with(&bare, "score model drive --device cpu").code(0);
}
