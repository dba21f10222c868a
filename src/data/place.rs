//! Where a frame came from.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};

use crate::text::{printable, shown};

/// An image file, or one frame of a video or a bag. A frame from memory has only its number.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The file. In JSON, bytes that are not UTF-8 are replaced.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// The frame's number in its track or topic, from zero.
    pub frame: Option<u64>,
    /// A bag's topic, or the number of a video's track.
    pub camera: Option<String>,
}

impl Place {
    /// The place of a whole file.
    pub fn of(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

/// Control characters are escaped. A video's first track goes without saying.
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let path = Some(shown(&self.path)).filter(|path| !path.is_empty());
        let camera = self
            .camera
            .iter()
            .filter(|&it| it != "0")
            .map(|it| format!("camera {}", printable(it)));
        let frame = self.frame.map(|frame| format!("frame {frame}"));
        Vec::from_iter(path.into_iter().chain(camera).chain(frame)).join(", ").fmt(formatter)
    }
}
