//! Lists of paths, one a line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::text::shown;
use crate::{Error, Result};

/// What stands for standard input.
pub(crate) const STANDARD_INPUT: &str = "-";

const LONGEST_LINE: usize = 1 << 20;

/// The paths in a list, as its lines arrive.
pub(super) fn entries(list: &Path) -> Result<impl Iterator<Item = Result<PathBuf>> + Send + use<>> {
    let bytes: Box<dyn Read + Send> = match list == Path::new(STANDARD_INPUT) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(list).map_err(Error::io("read", list))?),
    };
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes));
    let lines = std::iter::from_fn(move || {
        let mut line = Vec::new();
        match text.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(LONGEST_LINE) => Some(Err(io::Error::other("it has a line of over 1 MiB"))),
            read => Some(read.map(|_| line)),
        }
    });
    let list = list.to_owned();
    Ok(lines.flat_map(move |lines| match lines {
        Ok(lines) => {
            let lines = lines.split_str("\r").map(<[u8]>::trim_ascii).filter(|it| !it.is_empty());
            lines.map(|line| resolve(&list, line)).collect()
        }
        Err(error) => vec![Err(Error::io("read", &list)(error))],
    }))
}

/// The file that a line of a list names.
pub(super) fn resolve(list: &Path, line: &[u8]) -> Result<PathBuf> {
    // Windows Explorer's "Copy as path" quotes each one.
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    for spelling in [line, &line.replace("\\", "/")] {
        let here = spelling.to_path_lossy().into_owned();
        let beside = list.with_file_name(&here);
        match (here.canonicalize(), beside.canonicalize()) {
            (Ok(one), Ok(other)) if one != other => {
                return Err(Error::invalid(
                    format!("{} in {} is both here and beside the list", shown(&here), shown(list)),
                    "use absolute paths, or run from the list's folder",
                ));
            }
            (Ok(_), _) => return Ok(here),
            (_, Ok(_)) => return Ok(beside),
            _ => {}
        }
    }
    Ok(line.to_path_lossy().into_owned())
}
