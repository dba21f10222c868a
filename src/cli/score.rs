//! `oddroad score`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use oddroad::data::{Frames, ImageFiles, NpyRows, Output};
use oddroad::{Detector, Error, Extras, Finding, Result, Scoring};
use serde::Serialize;

use super::Console;
use super::console::STANDARD_OUTPUT;
use super::options::{DeviceOption, ModelOptions};

/// Say how novel each frame is, a row a frame
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad score known.safetensors new/ --out scores.csv")]
pub struct Score {
    #[command(flatten)]
    model: ModelOptions,
    /// Frames: images, folders, .txt lists of paths, or - for a list on standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Write the rows to this file, in place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How to write the rows [default: jsonl if FILE ends in .jsonl, or else csv]
    #[arg(long)]
    format: Option<RowFormat>,
    /// Also write the network's features for NumPy, with a row for each row of scores
    #[arg(long, value_name = "FILE.npy")]
    features: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
}

#[derive(Clone, Copy, ValueEnum)]
enum RowFormat {
    Csv,
    Jsonl,
}

#[derive(Serialize)]
struct Row<'a> {
    path: &'a str,
    /// A video frame's number.
    frame: Option<u64>,
    #[serde(flatten)]
    score: oddroad::Score,
}

impl Score {
    pub fn run(self, console: &Console) -> Result<()> {
        let detector = self.model.load()?;
        let frames = ImageFiles::find(&self.data)?;
        let out = self.out.as_deref().filter(|&out| out != Path::new("-"));
        let outputs: Vec<_> = out.into_iter().chain(self.features.as_deref()).collect();
        check_outputs(
            &outputs,
            &[&self.data, frames.paths(), std::slice::from_ref(&self.model.model)].concat(),
        )?;
        let device = self.device.open(console)?;
        let extras = Extras { features: self.features.is_some() };
        let mut scoring =
            detector.scoring_with(&device, detector.batch_for(frames.count()), extras)?;

        let mut features = self.features.as_deref().map(NpyRows::create).transpose()?;
        let mut file = out.map(Output::create).transpose()?;
        // Rows on a terminal show the progress themselves.
        let rows_show = file.is_none() && io::stdout().is_terminal();
        let bar = if rows_show { ProgressBar::hidden() } else { console.bar(frames.count()) };
        let sink: &mut dyn Write = match &mut file {
            Some(file) => file,
            None => &mut io::stdout(),
        };
        let failed = Error::io("write", out.unwrap_or(Path::new(STANDARD_OUTPUT)));
        let by_name = out.and_then(Path::extension).is_some_and(|extension| extension == "jsonl");
        let format = self.format.unwrap_or(if by_name { RowFormat::Jsonl } else { RowFormat::Csv });

        sink.write_all(format.header()).map_err(&failed)?;
        let (mut scored, mut novel) = (0, 0);
        each_score(console, &bar, &mut scoring, &frames, |index, found| {
            let score = found.score;
            (scored, novel) = (scored + 1, novel + usize::from(score.novel));
            features.iter_mut().zip(found.features).try_for_each(|(file, row)| file.push(row))?;
            sink.write_all(&format.row(&frames.paths()[index], score)).map_err(&failed)
        })?;
        drop(bar);
        file.filter(|_| scored > 0).map_or(Ok(()), Output::commit)?;
        features.filter(|_| scored > 0).map_or(Ok(()), NpyRows::commit)?;
        console.note(format_args!("{novel} of {scored} frames are novel"));
        Ok(())
    }
}

/// Fails now, before any long work, if an output would replace an input, a model or another output.
pub fn check_outputs(outputs: &[&Path], inputs: &[PathBuf]) -> Result<()> {
    for (index, &output) in outputs.iter().enumerate() {
        Output::check(output, inputs)?;
        let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let problem = if outputs[..index].iter().any(|other| place(other) == place(output)) {
            "is given for two outputs"
        } else if output.is_file() && Detector::load(output).is_ok() {
            "is a model, which the output would replace"
        } else {
            continue;
        };
        return Err(Error::invalid(
            format!("{} {problem}", output.display()),
            "give each output a name of its own",
        ));
    }
    Ok(())
}

/// Passes on the score of each readable frame, and names the others.
pub fn each_score(
    console: &Console,
    bar: &ProgressBar,
    scoring: &mut Scoring,
    frames: &ImageFiles,
    mut each: impl FnMut(usize, Finding) -> Result<()>,
) -> Result<()> {
    scoring.stream(frames, |index, score| {
        bar.inc(1);
        match score {
            Ok(score) => each(index, score)?,
            Err(error) => console.unreadable(&error),
        }
        Ok(())
    })
}

impl RowFormat {
    fn header(self) -> &'static [u8] {
        match self {
            Self::Csv => b"path,frame,score,p_value,novel\n",
            Self::Jsonl => b"",
        }
    }

    fn row(self, path: &Path, score: oddroad::Score) -> Vec<u8> {
        let path = without_formula(path);
        match self {
            Self::Csv => {
                // As bytes, a name that is not UTF-8 still opens its file.
                let path = path.as_os_str().as_encoded_bytes();
                let numbers =
                    [score.score.to_string(), score.p_value.to_string(), score.novel.to_string()];
                let fields = [path, b""].into_iter().chain(numbers.iter().map(String::as_bytes));
                let mut writer = csv::Writer::from_writer(Vec::new());
                writer.write_record(fields).expect("memory takes any record");
                writer.into_inner().expect("memory takes any record")
            }
            Self::Jsonl => {
                let row = Row { path: &path.to_string_lossy(), frame: None, score };
                (serde_json::to_string(&row).expect("a row is plain data") + "\n").into_bytes()
            }
        }
    }
}

/// Puts `./` before a path that a spreadsheet would take for a formula.
fn without_formula(path: &Path) -> PathBuf {
    match path
        .to_string_lossy()
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r'])
    {
        true => Path::new("./").join(path),
        false => path.to_owned(),
    }
}
