//! One frame on its way from a reader, with where it came from.

use std::fmt;
use std::iter::Peekable;

use image::DynamicImage;

use super::guard::{Cause, guarded};
use super::{Place, read_image};
use crate::{Error, Result};

/// What every reader gives.
pub(crate) type Shots = Box<dyn Iterator<Item = Shot> + Send>;

/// One frame of [`Footage`](super::Footage), or the reason that some are missing.
///
/// An image or a bag's message is decoded only when its picture is taken, on that thread.
pub struct Shot {
    /// The index of its file.
    pub file: usize,
    /// Where it came from.
    pub place: Place,
    /// When a video shows it, or the stamp of a bag's message.
    pub seconds: Option<f64>,
    pub(super) content: Content,
}

pub(super) enum Content {
    /// The image file at the shot's place, which can be read at any time.
    File,
    Encoded(Box<dyn FnOnce() -> Result<DynamicImage, Cause> + Send + Sync>),
    Decoded(DynamicImage),
    /// No picture, for this frame and any up to the `last`.
    Damaged {
        cause: String,
        last: Option<u64>,
    },
    /// No frame, but something that the user must be told.
    Failed(Error),
}

impl Shot {
    pub(super) fn new(place: Place, seconds: Option<f64>, content: Content) -> Self {
        Self { file: 0, place, seconds, content }
    }

    pub(super) fn damaged(place: Place, cause: impl ToString) -> Self {
        Self::new(place, None, Content::damaged(cause))
    }

    pub(super) fn failed(place: Place, error: Error) -> Self {
        Self::new(place, None, Content::Failed(error))
    }

    /// The frame's pixels. A frame of a video or a bag gives them only once.
    pub fn take_picture(&mut self) -> Result<DynamicImage> {
        if let Content::File = self.content {
            return read_image(&self.place.path);
        }
        let place = &self.place;
        match std::mem::replace(&mut self.content, Content::damaged("it has been taken")) {
            Content::File => unreachable!("a file was read above"),
            Content::Encoded(decode) => guarded(decode).map_err(|it| Error::unreadable(place, it)),
            Content::Decoded(picture) => Ok(picture),
            Content::Damaged { cause, last } => Err(match place.frame.zip(last) {
                Some((first, last)) => {
                    let file = Place { frame: None, ..place.clone() };
                    Error::unreadable(format!("{file}, frames {first} to {last}"), cause)
                }
                None => Error::unreadable(place, cause),
            }),
            Content::Failed(error) => Err(error),
        }
    }

    fn is_damaged_frame(&self) -> bool {
        matches!(self.content, Content::Damaged { .. }) && self.place.frame.is_some()
    }
}

impl Content {
    pub fn damaged(cause: impl ToString) -> Self {
        Self::Damaged { cause: cause.to_string(), last: None }
    }
}

/// A shot for a frame of any [`Frames`](super::Frames), as a report takes it.
impl From<Place> for Shot {
    fn from(place: Place) -> Self {
        Self::new(place, None, Content::File)
    }
}

impl fmt::Debug for Shot {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Shot");
        fields.field("file", &self.file).field("place", &self.place);
        fields.field("seconds", &self.seconds).finish_non_exhaustive()
    }
}

/// Joins each run of damaged frames into one shot, so that a message names the run once.
pub(super) fn with_runs_joined(shots: Shots) -> impl Iterator<Item = Shot> + Send {
    let mut shots: Peekable<Shots> = shots.peekable();
    std::iter::from_fn(move || {
        let mut first = shots.next()?;
        while first.is_damaged_frame()
            && let Some(next) = shots.next_if(|next| {
                next.is_damaged_frame()
                    && (next.file, &next.place.camera) == (first.file, &first.place.camera)
            })
            && let Content::Damaged { last, .. } = &mut first.content
        {
            *last = next.place.frame;
        }
        Some(first)
    })
}
