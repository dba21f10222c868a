//! Tells an earlier output, which may be replaced, from any other file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

use super::Output;
use crate::text::shown;
use crate::{Error, Result};

/// The bytes that a file is judged by.
const START_BYTES: u64 = 16 << 10;

/// What a command writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum OutputKind {
    Model,
    /// CSV or JSON lines of scores.
    Rows,
    Features,
    Report,
    /// Full paths of frames, one a line.
    List,
    Png,
}

impl OutputKind {
    /// The columns of rows. Earlier versions wrote the first few.
    pub const COLUMNS: &str = "path,frame,score,p_value,novel,camera,time,why";

    /// Fails if there is a file at `path` that is neither empty nor of this kind.
    pub fn require_replaceable(self, path: &Path) -> Result<()> {
        if !path.is_file() || Output::is_stream(path) {
            return Ok(());
        }
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
        if read.map_err(Error::io("check what is in", path))? == 0 || self.begins(&start) {
            return Ok(());
        }
        let kind = match self {
            Self::Model => "an oddroad model",
            Self::Rows => "oddroad's rows",
            Self::Features => "a NumPy array",
            Self::Report => "an oddroad report",
            Self::List => "a list of frames",
            Self::Png => "a PNG picture",
        };
        let problem =
            format!("{} exists and is not {kind}, so it will not be replaced", shown(path));
        Err(Error::invalid(problem, "give the output a name of its own, or delete that file"))
    }

    fn begins(self, start: &[u8]) -> bool {
        let line = start.lines().next().unwrap_or_default();
        match self {
            Self::Model => {
                start.get(8..).is_some_and(|it| it.starts_with(br#"{"__metadata__":{"oddroad":"#))
            }
            // Rows to which someone has added a column are that person's work.
            Self::Rows if !line.starts_with(b"{") => {
                let mut rows =
                    csv::Reader::from_reader(&start[..start.rfind_byte(b'\n').unwrap_or(0)]);
                line.contains_str("novel")
                    && Self::COLUMNS.as_bytes().starts_with(line)
                    && rows.byte_records().all(|row| row.is_ok())
            }
            Self::Rows => line.starts_with(br#"{"path":"#) && line.contains_str(r#","p_value":"#),
            Self::Features => start.starts_with(b"\x93NUMPY"),
            Self::Report => start.contains_str("<title>oddroad: "),
            Self::List => start.lines().all(|line| line.to_path_lossy().has_root()),
            Self::Png => start.starts_with(b"\x89PNG"),
        }
    }
}
