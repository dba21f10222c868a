//! `oddroad split`

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use oddroad::data::{ImageFiles, Output, OutputKind};
use oddroad::split::{Labels, MaskIds, Rule};
use oddroad::text::shown;
use oddroad::{Error, Result};

use super::Console;

const LISTS: [&str; 3] = ["train.txt", "test-normal.txt", "test-novel.txt"];

/// Divide labelled frames into lists to train and test on, with no ride on both sides
#[derive(Args)]
#[command(
    group = ArgGroup::new("source").required(true),
    after_help = "\
Examples:
  oddroad split images/ --labels det_train.json --novel timeofday=night weather=snowy --out lists/
  oddroad split images/ --masks masks/ --novel object=rider,train,motorcycle,bicycle --out lists/"
)]
pub struct Split {
    /// The frames: a folder, a .txt list of paths, or - for a list on standard input
    images: PathBuf,
    /// BDD100K's labels: a JSON file, or a folder of them
    #[arg(long, value_name = "PATH", group = "source")]
    labels: Option<PathBuf>,
    /// A folder of PNG masks of Cityscapes class ids, each named like its frame
    #[arg(long, value_name = "DIR", group = "source")]
    masks: Option<PathBuf>,
    /// How the masks number their classes [default: as their names or their content tell]
    #[arg(long, value_name = "KIND", requires = "masks")]
    mask_ids: Option<MaskIds>,
    /// What makes a frame novel, as KEY=NAME,NAME. KEY is object, or an attribute such as weather
    #[arg(long, value_name = "RULE", required = true, num_args = 1..)]
    novel: Vec<Rule>,
    /// The folder for train.txt, test-normal.txt and test-novel.txt
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The least share of the normal frames to test on
    #[arg(long, value_name = "X", default_value_t = 0.2)]
    test_share: f64,
    /// Decides which rides are tested on
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Split {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut files = ImageFiles::find([&self.images])?;
        files.remove_repeats(&ImageFiles::default());
        let lists = LISTS.map(|name| self.out.join(name));
        lists.iter().try_for_each(|list| Output::check(list, OutputKind::List, [&self.images]))?;
        let mut frames = Vec::new();
        for path in files.paths() {
            match listable(path) {
                Ok(path) => frames.push(path),
                Err(error) => console.unreadable(&error),
            }
        }

        let labels = match (&self.labels, &self.masks) {
            (Some(json), _) => Labels::from_json(&frames, json),
            (_, masks) => Labels::from_masks_with(
                &frames,
                masks.as_ref().expect("clap requires one"),
                self.mask_ids,
                |error| {
                    console.unreadable(&error);
                    Ok(())
                },
            ),
        };
        let split = labels?.split(&self.novel, self.test_share, self.seed)?;

        // All three are written before any replaces an older one.
        let parts = [&split.train, &split.test_normal, &split.test_novel];
        let drafts = lists.iter().zip(parts).map(|(list, frames)| {
            let text: String =
                frames.iter().map(|frame| format!("{}\n", frame.display())).collect();
            let mut draft = Output::create(list)?;
            draft.write_all(text.as_bytes()).map_err(Error::io("write", list)).map(|()| draft)
        });
        drafts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Output::commit)?;

        for (list, frames) in lists.iter().zip(parts) {
            console.print(format_args!("{:7} {}", frames.len(), shown(list)))?;
            if frames.is_empty() {
                console.note(format_args!("warning: {} is empty", shown(list)));
            }
        }
        let example = split.unlabelled.first().map(|it| format!(", such as {}", shown(it)));
        let count = split.unlabelled.len();
        console.print(format_args!(
            "{count:7} left out for want of a label{}",
            example.unwrap_or_default()
        ))
    }
}

/// The path in a form that a line of a list holds, wherever the list is read from.
fn listable(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).map_err(Error::io("find", path))?;
    let unlistable =
        |cause: &str| Error::Unreadable { name: path.display().to_string(), cause: cause.into() };
    match path.to_str() {
        _ if path.is_dir() => Err(unlistable("the folder cannot be searched")),
        _ if !path.is_file() => Err(unlistable("there is no such file")),
        Some(text) if !text.contains(['\n', '\r']) && text.trim() == text => Ok(path.clone()),
        _ => Err(unlistable("its name cannot be a line of a UTF-8 list")),
    }
}
