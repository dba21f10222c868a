//! The frames of a TIFF with several pages, an animated PNG and an animated WebP.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat};

use super::{format_of, orientation, read_bytes, tiff};
use crate::data::guard::{Cause, guarded, require_few_pixels};

type Page = Result<DynamicImage, Cause>;

/// Whether a file holds several frames, from its headers alone.
pub fn has_pages(path: &Path) -> bool {
    let check = || {
        let mut file = BufReader::new(File::open(path)?);
        Ok(format_of(file.fill_buf()?).is_some_and(|format| are_in(file, format)))
    };
    guarded(check).unwrap_or(false)
}

pub(super) fn are_in(mut file: impl BufRead + Seek, format: ImageFormat) -> bool {
    match format {
        ImageFormat::Png => png::Decoder::new(file)
            .read_info()
            .is_ok_and(|it| it.info().animation_control.is_some_and(|it| it.num_frames > 1)),
        // The extended header comes first, and the second bit of its flags means an animation.
        ImageFormat::WebP => file
            .fill_buf()
            .is_ok_and(|it| it.len() > 20 && it[12..16] == *b"VP8X" && it[20] & 2 != 0),
        ImageFormat::Tiff => tiff::has_pages(file),
        _ => false,
    }
}

/// A file's frames, in order. `image`'s animations cannot move between threads, so a thread of their
/// own decodes them, one ahead.
pub fn pages(path: PathBuf) -> impl Iterator<Item = Page> + Send {
    let (sender, pages) = mpsc::sync_channel(0);
    thread::spawn(move || {
        let sent = guarded(|| decode(read_bytes(&path)?, &|page| sender.send(page).is_ok()));
        sent.or_else(|cause| sender.send(Err(cause))).ok();
    });
    pages.into_iter()
}

/// Passes each page to `wanted` for as long as that returns true.
fn decode(bytes: Vec<u8>, wanted: &dyn Fn(Page) -> bool) -> Result<(), Cause> {
    let (frames, orientation) = match format_of(&bytes) {
        Some(ImageFormat::Png) => {
            let mut decoder = PngDecoder::new(Cursor::new(bytes))?;
            if decoder.color_type().bytes_per_pixel() > decoder.color_type().channel_count() {
                return Err("an animated PNG with 16 bits a sample is not supported".into());
            }
            let orientation = check_header(&mut decoder)?;
            (decoder.apng()?.into_frames(), orientation)
        }
        Some(ImageFormat::WebP) => {
            let mut decoder = WebPDecoder::new(Cursor::new(bytes))?;
            let orientation = check_header(&mut decoder)?;
            (decoder.into_frames(), orientation)
        }
        _ => return tiff::pages(bytes).map(|mut pages| _ = pages.all(wanted)),
    };
    // Each frame is drawn over the last, so the first error ends an animation.
    for frame in frames {
        let frame = frame.map_err(|error| format!("it is damaged from here on ({error})"))?;
        let mut picture = DynamicImage::from(frame.into_buffer());
        picture.apply_orientation(orientation);
        if !wanted(Ok(picture)) {
            break;
        }
    }
    Ok(())
}

fn check_header(decoder: &mut impl ImageDecoder) -> Result<Orientation, Cause> {
    let (width, height) = decoder.dimensions();
    require_few_pixels(width, height).and_then(|()| orientation(decoder))
}
