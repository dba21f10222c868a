//! Finding, decoding and preparing frames.
//!
//! [`ImageFiles`] finds files, and [`Footage`] reads each with the reader for its kind, as [`Shot`]s.
//! A [`Framing`] and a [`Format`] then make a network's bytes of each picture. Training takes
//! [`Frames`], which can be read in any order: footage that is [`Indexed`], or pictures in memory.

mod array;
mod bag;
mod batches;
mod cameras;
mod cifar;
mod faults;
mod files;
mod footage;
mod format;
mod frames;
mod framing;
mod guard;
mod idx;
mod image;
mod indexed;
mod kind;
mod list;
mod mask;
mod masks;
mod matching;
mod npy;
mod output;
mod output_kind;
mod picks;
mod pixels;
mod place;
mod read_ahead;
mod rows;
mod shot;
mod spool;
mod video;
mod walk;

pub use array::FrameArray;
pub(crate) use batches::{AHEAD, Batch, Prepared, with_batches};
pub use cameras::Cameras;
pub use cifar::read_cifar10;
pub use faults::Fault;
pub use files::ImageFiles;
pub(crate) use files::{bdd_ride, stem};
pub use footage::Footage;
pub use format::{Format, Size};
pub(crate) use format::{fingerprint, shrunk};
pub use frames::{Frames, Subset};
pub(crate) use framing::Framed;
pub use framing::{Crop, Depth, Difference, Framing, Known};
pub use guard::MAX_PIXELS;
pub use idx::{read_idx_images, read_idx_labels};
pub use indexed::Indexed;
pub use mask::Mask;
pub use masks::Masks;
pub(crate) use matching::{Match, Name, pair};
#[doc(hidden)]
pub use npy::NpyRows;
pub use output::Output;
pub(crate) use output::png_bytes;
#[doc(hidden)]
pub use output_kind::OutputKind;
pub use pixels::{Layout, Pixels};
pub use place::Place;
pub(crate) use read_ahead::read_ahead;
pub use shot::Shot;
pub(crate) use shot::Shots;
pub(crate) use video::{Stopper, Video, require_ffmpeg};
pub(crate) use walk::files_in;

pub use self::image::read_image;
