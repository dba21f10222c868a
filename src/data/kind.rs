//! Tells what a file holds, by its extension or else by its first bytes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::image::has_pages;

const IMAGES: &str = "jpg jpeg jpe jfif png apng bmp ppm pgm pbm pnm pam tif tiff webp";
const MAY_HAVE_PAGES: &str = "png apng tif tiff webp";
const VIDEOS: &str = "mp4 m4v mov qt mkv avi webm ts mts m2ts m2t mpg mpeg m2v wmv flv f4v 3gp 3g2 \
                      ogv mxf nut y4m ivf h264 264 avc h265 265 hevc h266 vvc av1 obu mjpeg mjpg vob \
                      lrv asf dv dav insv 360";
const UNSUPPORTED_PICTURES: &str =
    "gif heic heif avif jxl jp2 exr hdr dng cr2 cr3 nef arw orf raf rw2 pef srw";
/// Labels, thumbnails, backups, unfinished downloads and sound, which are not looked into.
const NEVER_FRAMES: &str = "txt json jsonl csv xml yaml yml md html log thm bak tmp part crdownload \
                            npy npz bin pcd safetensors checkpoint m4a mka wma";

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Image,
    /// An image file with several frames.
    Pages,
    Video,
    Bag,
    /// Frames that cannot be read, with the reason. Such a file is listed so that it gets named.
    Unsupported(&'static str),
}

impl Kind {
    /// `None` for a file that holds no frames.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = extension(path);
        let is_in = |list: &str| list.split(' ').any(|it| it == extension);
        let image = || if path.is_file() && has_pages(path) { Self::Pages } else { Self::Image };
        Some(match &*extension {
            _ if is_in(MAY_HAVE_PAGES) => image(),
            _ if is_in(IMAGES) => Self::Image,
            _ if is_in(VIDEOS) => Self::Video,
            _ if is_in(UNSUPPORTED_PICTURES) => {
                Self::Unsupported("it is not a JPEG, PNG, BMP, PNM, TIFF or WebP image")
            }
            "mcap" => Self::Bag,
            "bag" | "db3" => {
                Self::Unsupported("only MCAP bags are read, and `mcap convert` makes one of it")
            }
            "zstd" | "zst" if self::extension(&path.with_extension("")) == "mcap" => {
                Self::Unsupported("the bag is compressed as a whole, and `zstd -d` unpacks it")
            }
            _ if is_in(NEVER_FRAMES) || extension.ends_with('~') => return None,
            _ => match Self::by_content(path)? {
                Self::Image => image(),
                other => other,
            },
        })
    }

    pub fn by_content(path: &Path) -> Option<Self> {
        const TS_PACKET: usize = 188;
        let mut start = Vec::new();
        // Reading a pipe would take its bytes away.
        let file = path.is_file().then(|| File::open(path).ok())??;
        file.take(5 * TS_PACKET as u64).read_to_end(&mut start).ok()?;
        let has = |at: usize, magic: &[u8]| start.get(at..).is_some_and(|it| it.starts_with(magic));
        let starts = |magics: &[&[u8]]| magics.iter().any(|magic| has(0, magic));
        let is_video = has(4, b"ftyp")
            || has(8, b"AVI ")
            || (0..5).all(|packet| has(packet * TS_PACKET, b"G"))
            // Matroska, MPEG's program stream, FLV, ASF, IVF, Y4M and Dahua's recorders.
            || starts(&[b"\x1aE\xdf\xa3", b"\0\0\x01\xba", b"FLV\x01", b"0&\xb2u", b"DKIF"])
            || starts(&[b"YUV4MPEG2", b"DHAV"])
            // The parameter sets that begin a bare H.264 or HEVC stream.
            || starts(&[b"\0\0\0\x01\x67", b"\0\0\0\x01\x27", b"\0\0\0\x01\x40\x01"]);
        let is_image =
            starts(&[b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*"]) || has(8, b"WEBP");
        let kinds =
            [(is_video, Self::Video), (is_image, Self::Image), (has(0, b"\x89MCAP"), Self::Bag)];
        kinds.into_iter().find_map(|(matches, kind)| matches.then_some(kind))
    }
}

/// A file's extension, in lower case.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
