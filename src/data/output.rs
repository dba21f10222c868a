//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, RgbImage};

use super::OutputKind;
use crate::text::shown;
use crate::{Error, Result};

/// A file being written. Until [`commit`](Self::commit), whatever is at its path stays as it was.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    sink: Sink,
}

#[derive(Debug)]
enum Sink {
    /// On Linux it has no name until it is committed, so even a killed process leaves nothing.
    Draft(AtomicWriteFile),
    /// A pipe or a device, which cannot be replaced.
    Stream(File),
}

impl Output {
    /// Starts a file, creating its folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        let sink = Sink::open(path).map_err(Error::io("write", path))?;
        Ok(Self { path: path.to_owned(), sink })
    }

    /// Fails now, before any long work, if `path` cannot be written, is one of `inputs`, or holds
    /// anything but an earlier output of this `kind`.
    pub fn check(
        path: &Path,
        kind: OutputKind,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<()> {
        if let Ok(existing) = path.canonicalize() {
            if inputs
                .into_iter()
                .any(|it| it.as_ref().canonicalize().is_ok_and(|it| it == existing))
            {
                let problem = format!("{} is one of the inputs", shown(path));
                return Err(Error::invalid(problem, "write the output somewhere else"));
            }
            kind.require_replaceable(path)?;
            if Self::is_stream(path) && !existing.is_dir() {
                // Opening and closing a pipe would end it for its reader.
                return Ok(());
            }
        }
        Self::create(path).map(drop)
    }

    /// Whether `path` is written as it goes, like a pipe. Standard output is, wherever it leads.
    pub fn is_stream(path: &Path) -> bool {
        let own = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
        own.iter().any(|own| path.starts_with(own)) || (path.exists() && !path.is_file())
    }

    /// Writes a whole file.
    pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
        let mut output = Self::create(path)?;
        output.write_all(bytes).map_err(Error::io("write", path))?;
        output.commit()
    }

    /// Writes a picture as a PNG file.
    pub fn save_png(path: &Path, picture: &RgbImage) -> Result<()> {
        Self::save(path, &png_bytes(&picture.clone().into()))
    }

    /// Puts the finished file in its place.
    pub fn commit(self) -> Result<()> {
        let Sink::Draft(draft) = self.sink else { return Ok(()) };
        draft.commit().map_err(Error::io("write", &self.path))
    }

    fn file(&mut self) -> &mut File {
        match &mut self.sink {
            Sink::Draft(draft) => draft.as_file_mut(),
            Sink::Stream(file) => file,
        }
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        if Output::is_stream(path) {
            return File::options().append(true).open(path).map(Self::Stream);
        }
        if path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // A link is followed, so that it goes on pointing at the new file.
        let destination = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = destination.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        // A name that is too long would otherwise fail only at the end.
        match destination.symlink_metadata() {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => AtomicWriteFile::open(destination).map(Self::Draft),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

impl Seek for Output {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.file().seek(position)
    }
}

/// Compressed lightly, to keep up with a camera.
pub(crate) fn png_bytes(picture: &DynamicImage) -> Vec<u8> {
    let mut bytes = Vec::new();
    let encoder =
        PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Paeth);
    picture.write_with_encoder(encoder).expect("whole numbers encode into memory");
    bytes
}
