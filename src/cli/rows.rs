//! The rows that `score` and `select` write.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use oddroad::data::{Output, OutputKind, Place, Shot};
use oddroad::{Detector, Error, Object, Result, Score};
use serde::Serialize;

use super::console::STANDARD_OUTPUT;

/// The known frames that a JSON row names.
const NEAREST: usize = 5;

#[derive(Args)]
pub struct RowOptions {
    /// Write the rows to this file, in place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How to write the rows. jsonl also has the nearest known frames, and with dino the boxes of objects [default: jsonl if FILE
    /// ends in .jsonl, or else csv]
    #[arg(long)]
    format: Option<RowFormat>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum RowFormat {
    Csv,
    Jsonl,
}

#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(serialize_with = "as_text")]
    path: PathBuf,
    frame: Option<u64>,
    score: f32,
    p_value: f64,
    pub novel: bool,
    camera: Option<String>,
    time: Option<f64>,
    why: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nearest: Vec<&'a Place>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<Object>,
    /// The file of the frame's heat map.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map: Option<String>,
}

impl<'a> Row<'a> {
    pub fn new(detector: &'a Detector, shot: &Shot, score: Score, nearest: &[usize]) -> Self {
        let nearest = nearest.iter().take(NEAREST).map(|&it| &detector.known_frames()[it].place);
        let Score { score, p_value, novel, why } = score;
        let Place { path, frame, camera } = shot.place.clone();
        let path = if looks_like_formula(&path.to_string_lossy()) {
            Path::new("./").join(path)
        } else {
            path
        };
        Self {
            path,
            frame,
            score,
            p_value,
            novel,
            why,
            camera,
            time: shot.seconds,
            nearest: nearest.collect(),
            objects: Vec::new(),
            map: None,
        }
    }
}

pub struct Rows<'a> {
    options: &'a RowOptions,
    file: Option<Output>,
    pub count: usize,
    /// Whether to go on when the reader closes the pipe, for the sake of other outputs.
    outlast_reader: bool,
}

impl RowOptions {
    pub fn file(&self) -> Option<&Path> {
        self.out.as_deref().filter(|&out| out != Path::new("-"))
    }

    pub fn are_json(&self) -> bool {
        let by_name = self.file().and_then(Path::extension).is_some_and(|it| it == "jsonl");
        self.format.map_or(by_name, |format| format == RowFormat::Jsonl)
    }

    pub fn show_on_a_terminal(&self) -> bool {
        self.file().is_none() && io::stdout().is_terminal()
    }

    pub fn start(&self, outlast_reader: bool) -> Result<Rows<'_>> {
        let mut rows = Rows {
            options: self,
            file: self.file().map(Output::create).transpose()?,
            count: 0,
            outlast_reader,
        };
        if !self.are_json() {
            rows.write(format!("{}\n", OutputKind::COLUMNS).as_bytes())?;
        }
        Ok(rows)
    }
}

impl Rows<'_> {
    pub fn push(&mut self, row: &Row) -> Result<()> {
        self.count += 1;
        if self.options.are_json() {
            return self.write(
                (serde_json::to_string(row).expect("a row is plain data") + "\n").as_bytes(),
            );
        }
        let Row { path, frame, score, p_value, novel, camera, time, why, .. } = row;
        let camera = camera
            .as_ref()
            .map(|it| if looks_like_formula(it) { format!("'{it}") } else { it.clone() });
        let others = [
            cell(frame),
            score.to_string(),
            p_value.to_string(),
            novel.to_string(),
            cell(&camera),
            cell(time),
            cell(why),
        ];
        // As bytes, a name that is not UTF-8 still opens its file.
        let path = path.as_os_str().as_encoded_bytes();
        let mut writer = csv::Writer::from_writer(Vec::new());
        let fields = [path].into_iter().chain(others.iter().map(String::as_bytes));
        writer.write_record(fields).expect("memory takes any record");
        self.write(&writer.into_inner().expect("memory takes any record"))
    }

    /// Without a row, an earlier file stays as it was.
    pub fn commit(self) -> Result<()> {
        self.file.filter(|_| self.count > 0).map_or(Ok(()), Output::commit)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.file {
            Some(file) => file.write_all(bytes),
            None => io::stdout().write_all(bytes),
        };
        if self.outlast_reader
            && written.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return Ok(());
        }
        written
            .map_err(Error::io("write", self.options.file().unwrap_or(Path::new(STANDARD_OUTPUT))))
    }
}

fn cell(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

/// Whether a spreadsheet would run this text. A path then gets `./` in front, and a name `'`.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
}
