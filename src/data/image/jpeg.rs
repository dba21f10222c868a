//! JPEG, decoded strictly. `image` fills the rest of a cut file with grey, and reports no error.

use image::{DynamicImage, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::data::guard::Cause;

const START_OF_SCAN: u8 = 0xda;
const END_OF_IMAGE: u8 = 0xd9;

pub fn decode(bytes: &[u8], width: u32, height: u32) -> Result<DynamicImage, Cause> {
    let cut_short = |detail: &str| format!("the JPEG is cut short or damaged ({})", detail.trim());
    let pixels = if has_end_marker(bytes) {
        decode_strictly(bytes, width, height)
    } else if has_every_scan(bytes) {
        // A file that was cut is often padded with zeros, which would decode as pixels.
        let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 3);
        let ended = [&bytes[..length.min(bytes.len())], &[0xff, END_OF_IMAGE]].concat();
        decode_strictly(&ended, width, height)
    } else {
        return Err(cut_short("its last scans are missing").into());
    };
    let pixels = pixels.map_err(|error| cut_short(&error.to_string()))?;
    Ok(RgbImage::from_raw(width, height, pixels).ok_or("the JPEG has too few pixels")?.into())
}

fn decode_strictly(bytes: &[u8], width: u32, height: u32) -> Result<Vec<u8>, Cause> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(width as usize)
        .set_max_height(height as usize)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // Some cameras leave stray bytes between the headers, which harm no pixel.
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    Ok(decoder.decode()?)
}

fn has_end_marker(bytes: &[u8]) -> bool {
    bytes.ends_with(&[0xff, END_OF_IMAGE]) || segments(bytes).any(|it| it.0 == END_OF_IMAGE)
}

/// Whether scans have begun for the last bit of all 64 coefficients of every component.
fn has_every_scan(bytes: &[u8]) -> bool {
    let mut missing = std::collections::BTreeMap::new();
    for segment in segments(bytes) {
        match segment {
            (0xc0..=0xc2, [_, _, _, _, _, _, components @ ..]) => {
                missing = components.iter().step_by(3).map(|&id| (id, u64::MAX)).collect();
            }
            (START_OF_SCAN, [_, components @ .., first, last, bits]) if bits & 15 == 0 => {
                let coefficients = (*first..=63.min(*last)).fold(0, |set, it| set | 1u64 << it);
                for &id in components.iter().step_by(2) {
                    missing.entry(id).and_modify(|missing| *missing &= !coefficients);
                }
            }
            _ => {}
        }
    }
    missing.values().all(|&missing| missing == 0)
}

/// Each segment's marker and content, without the coded data between them.
fn segments(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        // Stuffed zeros, fill bytes, restart markers and the first marker begin no segment.
        let begins = |pair: &[u8]| pair[0] == 0xff && !matches!(pair[1], 0 | 0xd0..=0xd8 | 0xff);
        let start = bytes.windows(2).position(begins)?;
        let (marker, rest) = (bytes[start + 1], &bytes[start + 2..]);
        if marker == END_OF_IMAGE {
            bytes = &[];
            return Some((marker, bytes));
        }
        let segment;
        (segment, bytes) =
            rest.split_at_checked(u16::from_be_bytes(*rest.first_chunk()?).into())?;
        Some((marker, segment.get(2..)?))
    })
}
