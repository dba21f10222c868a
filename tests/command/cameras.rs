//! `oddroad monitor` on live sources, which small servers stand in for.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use oddroad::demo::Condition;
use serde_json::Value;

use crate::workspace::Workspace;

/// A running monitor, which is killed when the test ends.
struct Running(Child, Box<dyn Iterator<Item = Value>>);

impl Running {
    fn start(workspace: &Workspace, arguments: &str) -> Self {
        let mut command = workspace.command(&format!("monitor model {arguments} --device cpu"));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, Box::new(lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())))
    }

    #[track_caller]
    fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        self.1.find(wanted).expect("the monitor has ended")
    }

    #[cfg(target_os = "linux")]
    fn signal(&mut self, name: &str) -> Option<i32> {
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", self.0.id())])
            .status()
            .unwrap();
        self.1.by_ref().count();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// With `day.nut` and `night.nut`, which have no duration.
fn with_clips() -> Workspace {
    let workspace = Workspace::with_convae();
    for (name, condition) in [("day", Condition::Clear), ("night", Condition::Night)] {
        workspace.scenes(name, condition, 1000..1100);
        workspace.ffmpeg(&format!("-start_number 1000 -i {name}/%d.png -c:v png {name}.nut"));
    }
    workspace
}

fn camera() -> (TcpListener, String) {
    let camera = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", camera.local_addr().unwrap());
    (camera, address)
}

fn serve(camera: &TcpListener, clip: &[u8]) -> TcpStream {
    let mut stream = camera.accept().unwrap().0;
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream.write_all(clip).map(|()| stream).unwrap()
}

#[test]
fn a_stream_that_ends_or_hangs_is_in_alarm_until_it_is_reopened() {
    let (workspace, (camera, address)) = (with_clips(), camera());
    let (mut monitor, clip) = (
        Running::start(&workspace, &format!("{address} --give-up inf")),
        workspace.read("day.nut"),
    );
    let is_calm = |line: &Value| line["alarm"] == false;
    drop(serve(&camera, &clip));
    monitor.until(is_calm);
    assert_eq!(monitor.until(|line| line["reason"] == "ended")["camera"], address);

    let _silent = serve(&camera, &clip);
    monitor.until(is_calm);
    monitor.until(|line| line["reason"] == "stalled");
    assert!(
        monitor.until(|line| line["reason"] != "stalled")["cause"].to_string().contains("hangs")
    );
    let _open = serve(&camera, &clip);
    monitor.until(is_calm);
}

#[test]
fn a_stream_that_stays_away_ends_the_monitor_with_a_failure() {
    let (workspace, (camera, address)) = (with_clips(), camera());
    let mut monitor = Running::start(&workspace, &format!("{address} --give-up 2"));
    drop((serve(&camera, &workspace.read("day.nut")), camera));
    let last = monitor.1.by_ref().last().unwrap();
    assert_eq!((&last["reason"], monitor.0.wait().unwrap().code()), (&"ended".into(), Some(1)));
}

#[test]
fn each_of_several_cameras_has_its_own_alarm() {
    let (workspace, [front, rear]) = (with_clips(), [camera(), camera()]);
    let mut monitor =
        Running::start(&workspace, &format!("{} {} --patience 0.01", front.1, rear.1));
    let _streams = [(&front, "day"), (&rear, "night")].map(|(camera, name)| {
        let clip = workspace.read(&format!("{name}.nut"));
        let mut stream = serve(&camera.0, &[]);
        // Slowly, so that frames come for as long as the test looks.
        std::thread::spawn(move || {
            let send = |part| {
                stream.write_all(part).map(|()| std::thread::sleep(Duration::from_millis(40)))
            };
            clip.chunks(2000).try_for_each(send).map(|()| stream)
        })
    });
    assert_eq!(monitor.until(|line| line["reason"] == "novel")["camera"], rear.1);
    assert_eq!(
        monitor.until(|line| line["camera"] == front.1 && line["score"].is_f64())["alarm"],
        false
    );
}

#[test]
fn input_options_reach_ffmpeg_and_rtsp_asks_for_tcp() {
    let workspace = with_clips();
    workspace.ffmpeg("-i day.nut -f rawvideo -pix_fmt bgr24 day.raw");
    let options =
        "--input-format rawvideo --input-option video_size=48x32 --input-option pixel_format=bgr24";
    let lines =
        workspace.run(&format!("monitor model day.raw {options} --device cpu")).code(0).lines();
    let expected = workspace.run("score model day/1099.png --device cpu").rows()[0].score;
    assert_eq!(lines[lines.len() - 2]["score"].as_f64().unwrap() as f32, expected);
    workspace.run("monitor model day.raw --input-option video_size").code(2).says("framerate=30");

    let (camera, address) = camera();
    let _monitor = Running::start(&workspace, &address.replace("tcp", "rtsp"));
    let stream = serve(&camera, &[]);
    let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
    let description = "v=0\r\nm=video 0 RTP/AVP 26\r\na=control:track\r\n";
    for (number, body) in [(1, ""), (2, description)] {
        lines.find(String::is_empty);
        write!(
            &stream,
            "RTSP/1.0 200 OK\r\nCSeq: {number}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
    }
    assert!(lines.find(|line| line.starts_with("Transport:")).unwrap().contains("RTP/AVP/TCP"));
}

#[cfg(target_os = "linux")]
#[test]
fn ffmpeg_never_outlives_the_command_even_when_the_stream_is_silent() {
    let workspace = with_clips();
    for (signal, code) in [("TERM", Some(0)), ("KILL", None)] {
        let (camera, address) = camera();
        let mut monitor = Running::start(&workspace, &address);
        let mut stream = serve(&camera, &workspace.read("day.nut"));
        monitor.until(|line| line["alarm"] == false);
        monitor.until(|line| line["reason"] == "stalled");
        assert_eq!((monitor.signal(signal), stream.read(&mut [0]).unwrap()), (code, 0));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_finishes_the_recording_of_any_source() {
    let workspace = with_clips();
    let paths = String::from_iter((0..60).map(|it| format!("night/{}.png\n", 1000 + it)));
    workspace.write("long.txt", paths.repeat(100));
    for (source, folder) in [("-", "piped"), ("long.txt --live --fps 30", "paced")] {
        let mut monitor =
            Running::start(&workspace, &format!("{source} --record {folder} --record-margin 0.5"));
        monitor.0.stdin.as_ref().unwrap().write_all(paths.as_bytes()).unwrap();
        let seen = monitor.until(|line| line["frame"].as_u64() >= Some(59))["frame"].clone();
        assert_eq!(monitor.signal("INT"), Some(0));
        assert!(
            workspace
                .text(&format!("{folder}/alarm-0001/scores.jsonl"))
                .contains(&format!("\"frame\":{seen},"))
        );
    }
}
