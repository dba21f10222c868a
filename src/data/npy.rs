//! A matrix in NumPy's `.npy` format, written a row at a time.

use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use super::Output;
use crate::{Error, Result};

/// The header has a fixed length, so that it can be written last, once the rows are counted.
const HEADER_BYTES: usize = 128;

/// A file of `f32` rows that appears whole or not at all.
#[derive(Debug)]
pub struct NpyRows {
    path: PathBuf,
    output: BufWriter<Output>,
    shape: [usize; 2],
}

impl NpyRows {
    /// Starts a file. It cannot be a pipe.
    pub fn create(path: &Path) -> Result<Self> {
        let mut output = BufWriter::new(Output::create(path)?);
        output.seek(io::SeekFrom::Start(HEADER_BYTES as u64)).map_err(Error::io("write", path))?;
        Ok(Self { path: path.to_owned(), output, shape: [0; 2] })
    }

    /// Adds a row, which must be as long as the others.
    pub fn push(&mut self, row: &[f32]) -> Result<()> {
        let [rows, columns] = self.shape;
        if rows > 0 && row.len() != columns {
            let problem = format!("a row of {} values follows rows of {columns}", row.len());
            return Err(Error::invalid(problem, "give rows of one length"));
        }
        self.shape = [rows + 1, row.len()];
        let bytes: Vec<_> = row.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.output.write_all(&bytes).map_err(Error::io("write", &self.path))
    }

    /// Puts the finished file in its place.
    pub fn commit(self) -> Result<()> {
        let Self { path, mut output, shape: [rows, columns] } = self;
        let fields =
            format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {columns})}}");
        let text = format!("{fields:0$}\n", HEADER_BYTES - 11);
        let header =
            [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()];
        let written = output.rewind().and_then(|()| output.write_all(&header.concat()));
        written.and_then(|()| Ok(output.into_inner()?)).map_err(Error::io("write", &path))?.commit()
    }
}
