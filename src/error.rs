//! The one error type. Each message says what happened, to what, and what to do.

use std::fmt::{Debug, Display};
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::text::{escaped_lines, printable, shown};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed. Where there is a remedy, it is the second line of the message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written.
    #[error("cannot {action} {}: {source}", shown(path))]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file that the action failed on.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },

    /// A frame is missing, damaged or not an image.
    #[error("cannot read {}: {}", printable(name), printable(cause))]
    Unreadable {
        /// The frame's path or other name.
        name: String,
        /// What is wrong with it.
        cause: String,
    },

    /// Some frames are passed over, though nothing is wrong with them: a second camera, or a video's
    /// start before its first key frame.
    #[error("left out {}", printable(.0))]
    LeftOut(String),

    /// A frame is kept from training because it equals a held-out one. Training counts these, and
    /// reports them as [`Event::Copies`](crate::Event::Copies).
    #[error("frame {0} is a copy of a calibration frame")]
    Copy(usize),

    /// A file is not a model that this version opens.
    #[error("cannot open the model {}: {}\n  {remedy}", shown(path), printable(cause))]
    Model {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
        /// What to do.
        remedy: String,
    },

    /// A setting is out of its range.
    #[error("{what} cannot be {value}\n  give {range}")]
    Setting {
        /// The setting, in words.
        what: &'static str,
        /// The value that was given.
        value: String,
        /// The values that are allowed.
        range: String,
    },

    /// The data or the machine do not allow what was asked.
    #[error("{}\n  {}", printable(problem), escaped_lines(remedy))]
    Invalid {
        /// What is wrong.
        problem: String,
        /// What to do.
        remedy: String,
    },

    /// A graph was traced or fed with shapes that do not fit together.
    #[error("invalid graph: {0}")]
    Graph(String),

    /// The work does not fit on the device.
    #[error("{0}\n  lower the batch or the size")]
    TooLarge(String),

    /// The GPU or its driver failed.
    #[error("the GPU failed: {0}\n  check the GPU's driver, or compute on the CPU")]
    Gpu(String),

    /// The work was stopped through a [`Cancel`](crate::Cancel).
    #[error("the work was cancelled")]
    Cancelled,

    /// A loss or a gradient stopped being a number.
    #[error(
        "training diverged: {what} is not finite at step {step}\n  \
         lower the learning rate or the loss weights, or check the GPU's driver"
    )]
    Diverged {
        /// The quantity.
        what: String,
        /// The step, counted from one.
        step: usize,
    },
}

impl Error {
    /// An [`Invalid`](Self::Invalid) error.
    pub fn invalid(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Invalid { problem: problem.into(), remedy: remedy.into() }
    }

    /// An [`Unreadable`](Self::Unreadable) error.
    pub fn unreadable(name: impl Display, cause: impl Display) -> Self {
        Self::Unreadable { name: name.to_string(), cause: cause.to_string().trim().into() }
    }

    /// The message without its remedy.
    pub(crate) fn first_line(&self) -> String {
        self.to_string().lines().next().unwrap_or_default().into()
    }

    /// Names the file in an I/O error: `fs::read(path).map_err(Error::io("read", path))`.
    pub fn io<'a>(action: &'static str, path: &'a Path) -> impl Fn(io::Error) -> Self + 'a {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

/// Fails unless a setting lies in its range.
pub(crate) fn within<T: PartialOrd + Debug>(
    what: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let range = format!("one from {:?} to {:?}", range.start(), range.end());
    Err(Error::Setting { what, value: format!("{value:?}"), range })
}
