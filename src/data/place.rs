//! Where a frame came from.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};

/// An image file, or one frame of a video. A frame from memory has only its number.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The file. In JSON, bytes that are not UTF-8 are replaced.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// The frame's number in a video, from zero.
    pub frame: Option<u64>,
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let path = self.path.display();
        match self.frame {
            None => path.fmt(formatter),
            Some(frame) if self.path.as_os_str().is_empty() => write!(formatter, "frame {frame}"),
            Some(frame) => write!(formatter, "{path}, frame {frame}"),
        }
    }
}
