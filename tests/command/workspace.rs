//! A temporary folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use assert_cmd::Command;
use image::RgbImage;
use oddroad::data::Size;
use oddroad::demo::{Condition, draw_scene};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

/// Options for a network that trains in a moment.
pub const TINY: &str = "--method ganomaly --size 16x12 --base-width 4 --latent 6 --batch 8";

static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| model(60, &format!("{TINY} --epochs 8")));
static CONVAE: LazyLock<Vec<u8>> =
    LazyLock::new(|| model(300, "--method convae --size 24x16 --batch 8 --epochs 2"));

fn model(frames: u64, options: &str) -> Vec<u8> {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..frames);
    workspace.run(&format!("train known --out model {options} --device cpu")).code(0);
    workspace.read("model")
}

pub fn scene(condition: Condition, seed: u64) -> RgbImage {
    draw_scene(condition, Size::new(48, 32), &mut ChaCha8Rng::seed_from_u64(seed))
}

pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a trained model in the file `model`.
    pub fn with_model() -> Self {
        let workspace = Self::new();
        workspace.write("model", &*MODEL);
        workspace
    }

    /// With a model that tells night from day, and names the nearest of `known/0.png` and on.
    pub fn with_convae() -> Self {
        let workspace = Self::new();
        workspace.write("model", &*CONVAE);
        workspace
    }

    /// The full path of a file, whose folder is created.
    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn ffmpeg(&self, arguments: &str) {
        let mut command = std::process::Command::new("ffmpeg");
        command.current_dir(self.0.path()).args(["-v", "error"]).args(arguments.split(' '));
        assert!(command.status().expect("the tests need ffmpeg").success());
    }

    /// Writes `drive/`, 20 frames by day and then 10 by night, and `drive.mkv`, the same without loss
    /// at 20 a second.
    pub fn drive(&self) {
        self.scenes("drive", Condition::Clear, 1000..1020);
        self.scenes("drive", Condition::Night, 1020..1030);
        self.ffmpeg("-framerate 20 -start_number 1000 -i drive/%d.png -c:v png drive.mkv");
    }

    /// Writes `obstacles/`, three scenes with a chequered square in different places, and `masks/`.
    pub fn obstacles(&self) {
        for (seed, left) in (0..).zip([2, 18, 34]) {
            let (mut frame, mut mask) =
                (scene(Condition::Clear, seed), image::GrayImage::new(48, 32));
            for (x, y) in (left..left + 12).flat_map(|x| (16..28).map(move |y| (x, y))) {
                frame[(x, y)].0 =
                    if (x / 3 + y / 3) % 2 == 0 { [255, 0, 255] } else { [0, 255, 0] };
                mask[(x, y)].0 = [2];
            }
            frame.save(self.path(&format!("obstacles/{seed}.png"))).unwrap();
            mask.save(self.path(&format!("masks/{seed}.png"))).unwrap();
        }
    }

    /// The names in the folder itself, sorted.
    pub fn entries(&self) -> Vec<String> {
        let names = fs::read_dir(self.0.path()).unwrap().map(|it| it.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Writes `<folder>/<seed>.png` for each seed.
    pub fn scenes(&self, folder: &str, condition: Condition, seeds: std::ops::Range<u64>) {
        for seed in seeds {
            scene(condition, seed).save(self.path(&format!("{folder}/{seed}.png"))).unwrap();
        }
    }

    pub fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_oddroad"));
        command.env("ODDROAD_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, input: &str, arguments: &str) -> Run {
        Command::from_std(self.command(arguments)).write_stdin(input).output().unwrap().into()
    }

    pub fn run_with(&self, variables: &[(&str, &str)], arguments: &str) -> Run {
        self.command(arguments).envs(variables.iter().copied()).output().unwrap().into()
    }

    /// Runs it after a line of shell, such as a `ulimit`.
    #[cfg(target_os = "linux")]
    pub fn run_after(&self, shell: &str, arguments: &str) -> Run {
        let mut command = std::process::Command::new("sh");
        command.args([
            "-c",
            &format!("{shell}; exec \"$0\" {arguments}"),
            env!("CARGO_BIN_EXE_oddroad"),
        ]);
        command.current_dir(self.0.path()).output().unwrap().into()
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        Run { code: output.status.code(), stdout, stderr }
    }
}

#[derive(Debug)]
pub struct Run {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, PartialEq, serde::Deserialize)]
pub struct Row {
    pub path: String,
    pub frame: Option<u64>,
    pub score: f32,
    pub p_value: f64,
    pub novel: bool,
    pub camera: Option<String>,
    pub time: Option<f64>,
    pub why: Option<String>,
}

impl Run {
    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    /// Standard error has this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn rows(&self) -> Vec<Row> {
        csv::Reader::from_reader(self.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// The rows' paths, with `/` between their parts on every system.
    pub fn paths(&self) -> Vec<String> {
        self.rows().iter().map(|row| row.path.replace('\\', "/")).collect()
    }

    pub fn lines(&self) -> Vec<serde_json::Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
