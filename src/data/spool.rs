//! A nameless temporary file for frames that must be read in another order than they are decoded.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, OnceLock};

use crate::text::shown;
use crate::{Error, Result};

/// The file is created by the first write.
#[derive(Debug, Default)]
pub(super) struct Spool(OnceLock<Mutex<File>>);

impl Spool {
    /// Appends some bytes, and returns where they start.
    pub fn write(&self, bytes: &[u8]) -> Result<u64> {
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(bytes).map(|()| start)
        })
    }

    pub fn read(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        self.with_file(|file| {
            file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(bytes))
        })
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let attempt = || {
            let file = match self.0.get() {
                Some(file) => file,
                None => tempfile::tempfile().map(|file| self.0.get_or_init(|| file.into()))?,
            };
            work(&mut file.lock().expect("no holder panics"))
        };
        attempt().map_err(|error| {
            Error::invalid(
                format!("cannot keep frames in {}: {error}", shown(std::env::temp_dir())),
                "take fewer of them, or set TMPDIR to a folder with more room",
            )
        })
    }
}
