//! Footage that can be read in any order, as training needs.

use std::borrow::Cow;
use std::path::PathBuf;

use image::DynamicImage;

use super::shot::Content;
use super::spool::Spool;
use super::{Footage, Format, Frames, Framing, ImageFiles, Place, Shot, fingerprint, read_ahead};
use crate::{Error, Result};

/// The [`Frames`] of some footage, with a [`Framing`] applied.
///
/// Images are read when they are asked for. The frames of videos and bags lie prepared in a nameless
/// temporary file.
#[derive(Debug)]
pub struct Indexed<'a> {
    files: &'a ImageFiles,
    /// The formats of each frame in the temporary file.
    formats: Vec<Format>,
    framing: Framing,
    entries: Vec<Entry>,
    spool: Spool,
}

#[derive(Debug)]
struct Entry {
    file: usize,
    frame: Option<u64>,
    camera: Option<String>,
    /// Where its bytes start in the temporary file, unless it is an image.
    start: Option<u64>,
}

impl Footage {
    /// Decodes the videos and bags now. The error of each frame of theirs that cannot be read goes to
    /// `unreadable`.
    pub fn indexed(
        &self,
        format: Format,
        unreadable: impl FnMut(Error) -> Result<()>,
    ) -> Result<Indexed<'_>> {
        self.indexed_with(&[format], Framing::NONE, unreadable)
    }

    /// Like [`indexed`](Self::indexed), for an ensemble's [formats](crate::Settings::formats), and with a
    /// crop, a mask or a bit depth. What the framing leaves
    /// open is taken from this footage.
    pub fn indexed_with(
        &self,
        formats: &[Format],
        framing: &Framing,
        mut unreadable: impl FnMut(Error) -> Result<()>,
    ) -> Result<Indexed<'_>> {
        let formats = [formats, &[Format::THUMBNAIL]].concat();
        let is_settled = framing.known().is_some();
        let framing = if is_settled { framing.clone() } else { framing.settled_on(self)? };
        let prepare = |mut shot: Shot| {
            let bytes = (!matches!(shot.content, Content::File)).then(|| {
                Format::prepare_each(
                    &formats,
                    &*framing.apply(Cow::Owned(shot.take_picture()?), &shot.place)?,
                )
            });
            (shot, bytes.transpose())
        };
        let (spool, mut entries) = (Spool::default(), Vec::new());
        read_ahead(self.shots(), prepare, [rayon::current_num_threads(), 1], |shots| {
            for (Shot { file, place: Place { frame, camera, .. }, .. }, bytes) in shots {
                match bytes {
                    Ok(bytes) => {
                        let start = bytes.map(|bytes| spool.write(&bytes)).transpose()?;
                        entries.push(Entry { file, frame, camera, start });
                    }
                    Err(error) => unreadable(error)?,
                }
            }
            Ok::<_, Error>(())
        })?;
        Ok(Indexed { files: self.files(), formats, framing, entries, spool })
    }
}

impl Indexed<'_> {
    fn spooled(&self, index: usize) -> Option<Result<Vec<u8>>> {
        let (start, mut bytes) =
            (self.entries[index].start?, vec![0; Format::bytes_in(&self.formats)]);
        Some(self.spool.read(start, &mut bytes).map(|()| bytes))
    }
}

impl Frames for Indexed<'_> {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        match self.spooled(index) {
            Some(bytes) => Ok(Cow::Owned(
                self.formats[0].picture(Format::split(&self.formats, &bytes?)[0].into()),
            )),
            None => {
                self.framing.apply(self.files.frame(self.entries[index].file)?, &self.place(index))
            }
        }
    }

    fn prepared(&self, index: usize, formats: &[Format]) -> Result<Vec<u8>> {
        let places: Option<Vec<_>> =
            formats.iter().map(|it| self.formats.iter().position(|own| own == it)).collect();
        let Some((places, bytes)) = places.and_then(|places| Some((places, self.spooled(index)?)))
        else {
            return Format::prepare_each(formats, &*self.frame(index)?);
        };
        let bytes = bytes?;
        let parts = Format::split(&self.formats, &bytes);
        Ok(Vec::from_iter(places.into_iter().map(|place| parts[place])).concat())
    }

    fn framing(&self) -> Option<&Framing> {
        Some(&self.framing)
    }

    fn place(&self, index: usize) -> Place {
        let Entry { file, frame, camera, .. } = &self.entries[index];
        Place { frame: *frame, camera: camera.clone(), ..self.files.place(*file) }
    }

    fn short_path(&self, index: usize) -> PathBuf {
        self.files.short_path(self.entries[index].file)
    }

    fn stamp(&self, index: usize) -> u32 {
        match self.spooled(index) {
            Some(bytes) => bytes.map_or(0, |bytes| fingerprint(&bytes)),
            None => self.files.stamp(self.entries[index].file),
        }
    }

    fn class(&self, index: usize) -> Option<String> {
        self.files.class(self.entries[index].file)
    }

    fn origin(&self) -> String {
        self.files.origin()
    }
}
