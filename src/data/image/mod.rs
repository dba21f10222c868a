//! Reads an image file whole, or says why not.

mod jpeg;
mod pages;
mod tiff;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
pub(super) use pages::{has_pages, pages};

use super::guard::{Cause, guarded, require_few_pixels, unreadable};
use crate::Result;

/// The most bytes in an image file, which is above that of the largest picture in any format.
const MAX_BYTES: u64 = 2 << 30;

const SEVERAL: &str = "it holds several frames where one is expected";

/// Decodes an image by its content, whatever its extension, and turns it upright.
///
/// A file with several frames is an error here. [`Footage`](super::Footage) reads those.
pub fn read_image(path: &Path) -> Result<DynamicImage> {
    guarded(|| decode(&read_bytes(path)?)).map_err(unreadable(path))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Cause> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > MAX_BYTES {
        return Err(format!("it is over the limit of {} GiB", MAX_BYTES >> 30).into());
    }
    crate::memory::require(length, "it").map_err(|error| error.first_line())?;
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Decodes the bytes of a file that holds one image.
pub(super) fn decode(bytes: &[u8]) -> Result<DynamicImage, Cause> {
    let Some(format) = format_of(bytes) else {
        return Err(match bytes {
            [] => "the file is empty".into(),
            _ => "it is not a JPEG, PNG, BMP, PNM, TIFF or WebP image".into(),
        });
    };
    if pages::are_in(Cursor::new(bytes), format) {
        return Err(SEVERAL.into());
    }
    if format == ImageFormat::Tiff {
        return tiff::pages(bytes.to_vec())?.next().ok_or("the TIFF has no picture")?;
    }
    let mut unread = Cursor::new(bytes);
    let mut decoder = ImageReader::with_format(&mut unread, format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    require_few_pixels(width, height)?;
    let orientation = orientation(&mut decoder)?;
    let mut image = if format == ImageFormat::Jpeg {
        drop(decoder);
        jpeg::decode(bytes, width, height)?
    } else {
        DynamicImage::from_decoder(decoder)?
    };
    let rest = &bytes[bytes.len().min(unread.position() as usize)..];
    if format == ImageFormat::Pnm && format_of(rest) == Some(format) {
        return Err(SEVERAL.into());
    }
    image.apply_orientation(orientation);
    Ok(image)
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    match bytes {
        // The second of each pair is BigTIFF.
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Some(ImageFormat::Tiff),
        _ => image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled),
    }
}

fn orientation(decoder: &mut impl ImageDecoder) -> Result<Orientation, Cause> {
    let exif = decoder.exif_metadata()?.unwrap_or_default();
    // Many writers keep JPEG's prefix in a WebP's or a PNG's chunk.
    let directory = exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif);
    Ok(Orientation::from_exif_chunk(directory).unwrap_or(Orientation::NoTransforms))
}
