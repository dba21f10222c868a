//! Footage that can be read in any order, as training needs.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use image::DynamicImage;

use super::{Footage, Format, Frames, ImageFiles, Place, fingerprint};
use crate::{Error, Result};

/// The [`Frames`] of some footage. Its videos' frames lie resized in a nameless temporary file.
#[derive(Debug)]
pub struct Indexed<'a> {
    files: &'a ImageFiles,
    format: Format,
    /// Each frame's file and, for a video's, its number and its place in the temporary file.
    entries: Vec<(usize, Option<[u64; 2]>)>,
    spool: Option<Mutex<File>>,
}

impl Footage {
    /// Decodes the videos now. The error of each frame of theirs that cannot be read goes to
    /// `unreadable`.
    pub fn indexed(
        &self,
        format: Format,
        mut unreadable: impl FnMut(Error) -> Result<()>,
    ) -> Result<Indexed<'_>> {
        let mut spool =
            self.count().is_none().then(tempfile::tempfile).transpose().map_err(failed)?;
        let mut entries = Vec::new();
        for mut shot in self.shots() {
            let Some(spool) = spool.as_mut().filter(|_| !shot.is_unread()) else {
                entries.push((shot.file, None));
                continue;
            };
            match shot.take_picture().and_then(|picture| format.prepare(&picture)) {
                Ok(bytes) => {
                    let start = spool.stream_position().map_err(failed)?;
                    spool.write_all(&bytes).map_err(failed)?;
                    entries.push((shot.file, shot.place.frame.map(|number| [number, start])));
                }
                Err(error) => unreadable(error)?,
            }
        }
        Ok(Indexed { files: self.files(), format, entries, spool: spool.map(Mutex::new) })
    }
}

impl Indexed<'_> {
    /// The prepared bytes of a video's frame.
    fn spooled(&self, index: usize) -> Option<Result<Vec<u8>>> {
        let ([_, start], spool) = self.entries[index].1.zip(self.spool.as_ref())?;
        let mut bytes = vec![0; self.format.shape(1).size()];
        let mut spool = spool.lock().expect("no holder panics");
        let read = spool.seek(SeekFrom::Start(start)).and_then(|_| spool.read_exact(&mut bytes));
        Some(read.map(|()| bytes).map_err(failed))
    }
}

impl Frames for Indexed<'_> {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        match self.spooled(index) {
            Some(bytes) => Ok(Cow::Owned(self.format.picture(bytes?))),
            None => self.files.frame(self.entries[index].0),
        }
    }

    fn place(&self, index: usize) -> Place {
        let (file, spooled) = self.entries[index];
        Place { frame: spooled.map(|[number, _]| number), ..self.files.place(file) }
    }

    fn stamp(&self, index: usize) -> u32 {
        match self.spooled(index) {
            Some(bytes) => bytes.map_or(0, |bytes| fingerprint(&bytes)),
            None => self.files.stamp(self.entries[index].0),
        }
    }

    fn class(&self, index: usize) -> Option<String> {
        self.files.class(self.entries[index].0)
    }

    fn origin(&self) -> String {
        self.files.origin()
    }
}

fn failed(error: io::Error) -> Error {
    Error::invalid(
        format!("cannot keep the videos' frames in {}: {error}", std::env::temp_dir().display()),
        "take fewer with --every, or set TMPDIR to a folder with more room",
    )
}
