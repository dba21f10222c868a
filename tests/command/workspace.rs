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

static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..60);
    workspace.run(&format!("train known --out model {TINY} --epochs 8 --device cpu")).code(0);
    workspace.read("model")
});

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
        let output =
            Command::from_std(self.command(arguments)).write_stdin(input).output().unwrap();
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

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
