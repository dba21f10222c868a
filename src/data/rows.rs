//! A CSV file of rows, as `score` and `select` write it, read as a list of frames.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Place;
use super::list::resolve;
use crate::text::shown;
use crate::{Error, Result};

/// The frames that a file's rows name. Only the column `path` must be there.
pub(super) fn places(file: &Path) -> Result<Vec<Place>> {
    let refuse = |problem: String| {
        let remedy =
            "give rows as `oddroad score` writes them, with the columns path, frame and camera";
        Error::invalid(format!("cannot take frames from {}: {problem}", shown(file)), remedy)
    };
    let bytes = File::open(file).map_err(Error::io("read", file))?;
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes));
    let mut header = Vec::new();
    text.by_ref().take(1 << 16).read_until(b'\n', &mut header).map_err(Error::io("read", file))?;

    // A spreadsheet saves with the separator of its language.
    let reader = |separator| {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).flexible(true);
        builder
    };
    let column = |separator, name: &str| {
        let names = reader(separator).from_reader(&header[..]).byte_headers().ok()?.clone();
        names.iter().position(|it| it.trim_ascii().eq_ignore_ascii_case(name.as_bytes()))
    };
    let separator = b",;\t".iter().copied().find(|&it| column(it, "path").is_some());
    let separator = separator.ok_or_else(|| refuse("it has no column named path".into()))?;
    let columns = ["path", "frame", "camera"].map(|name| column(separator, name));
    let names_moments =
        [&b"frame"[..], b"time"].iter().any(|it| header.to_ascii_lowercase().contains_str(it));
    if columns[1].is_none() && names_moments {
        return Err(refuse("it seems to name single frames, but has no column named frame".into()));
    }

    let mut places = Vec::new();
    for row in reader(separator).from_reader(header.chain(text)).into_byte_records() {
        let row = row.map_err(|error| refuse(error.to_string()))?;
        let line = row.position().map_or(0, csv::Position::line);
        let [path, frame, camera] = columns.map(|it| it.and_then(|it| row.get(it)).unwrap_or(b""));
        let [frame, camera] = [frame, camera].map(|it| String::from_utf8_lossy(it.trim_ascii()));
        // Files that were joined repeat their header.
        if row.iter().all(|it| it.trim_ascii().is_empty()) || (path, &*frame) == (b"path", "frame")
        {
            continue;
        }
        if path.is_empty() {
            return Err(refuse(format!("line {line} has no path")));
        }
        let no_number = || refuse(format!("line {line} has {frame:?} for a frame's number"));
        let frame = (!frame.is_empty()).then(|| whole(&frame).ok_or_else(no_number)).transpose()?;
        let camera = whole(&camera)
            .map_or(camera.trim_start_matches('\'').into(), |track| track.to_string());
        let camera = Some(camera).filter(|camera| !camera.is_empty());
        places.push(Place { path: resolve(file, path)?, frame, camera });
    }
    Ok(places)
}

/// pandas writes 12 as `12.0` in a column that has empty cells.
fn whole(number: &str) -> Option<u64> {
    let (digits, fraction) = number.split_once(['.', ',']).unwrap_or((number, ""));
    digits.parse().ok().filter(|_| fraction.len() < 3 && fraction.bytes().all(|it| it == b'0'))
}
