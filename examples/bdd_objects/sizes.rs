//! Detection by the size of the novel object.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use oddroad::data::ImageFiles;
use oddroad::{Error, Result};
use serde::Deserialize;

use crate::Scores;
use crate::common::{auroc_cell, print_heading};

/// The percent of the frame at which each group of sizes starts.
const GROUPS: [f64; 5] = [0.0, 0.1, 0.5, 2.0, 100.1];

#[derive(Deserialize)]
struct Row {
    path: PathBuf,
    novel_share: f64,
}

/// The share of each of these frames that novel objects cover.
pub fn novel_shares(folder: &Path, frames: &ImageFiles) -> Result<Vec<f64>> {
    let index = folder.join("index.csv");
    let rows = csv::Reader::from_path(&index).and_then(|it| it.into_deserialize().collect());
    let rows: Vec<Row> = rows.map_err(|error| Error::io("read", &index)(error.into()))?;
    let shares: HashMap<_, _> =
        rows.iter().map(|it| (folder.join(&it.path), it.novel_share)).collect();
    let missing = |path: &Path| {
        Error::invalid(format!("{} is not in index.csv", path.display()), "add its row")
    };
    frames
        .paths()
        .iter()
        .map(|path| shares.get(path).copied().ok_or_else(|| missing(path)))
        .collect()
}

pub fn print(all: &[Scores], shares: &[f64]) {
    let names: Vec<_> = all.iter().map(|scores| format!("`{}`", scores.name)).collect();
    let columns =
        ["Novel share of the frame", "Frames"].into_iter().chain(names.iter().map(String::as_str));
    print_heading("AUROC by the size of the novel objects", &columns.collect::<Vec<_>>());
    for group in GROUPS.windows(2).map(|it| it[0]..it[1]).chain([GROUPS[0]..GROUPS[4]]) {
        let frames: Vec<_> =
            (0..shares.len()).filter(|&it| group.contains(&(100.0 * shares[it]))).collect();
        let cell = |scores: &Scores| {
            auroc_cell(
                &scores.normal,
                &frames.iter().map(|&it| scores.novel[it]).collect::<Vec<_>>(),
            )
        };
        if !frames.is_empty() {
            let cells: Vec<_> = all.iter().map(cell).collect();
            println!(
                "| {}% to {}% | {} | {} |",
                group.start,
                group.end.min(100.0),
                frames.len(),
                cells.join(" | ")
            );
        }
    }
}
