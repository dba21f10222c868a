//! JPEG, decoded strictly. `image` fills the rest of a cut file with grey, and reports no error.

use bstr::ByteSlice;
use image::{DynamicImage, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::data::guard::Cause;

const PROGRESSIVE: u8 = 0xc2;
const START_OF_SCAN: u8 = 0xda;
const END_OF_IMAGE: u8 = 0xd9;

/// A marker, and the content after its length.
type Segment<'a> = (u8, &'a [u8]);

pub fn decode(bytes: &[u8], width: u32, height: u32) -> Result<DynamicImage, Cause> {
    let cut_short = |detail: &str| format!("the JPEG is cut short or damaged ({})", detail.trim());
    let (headers, rest) = segments(bytes);
    if !has_every_scan(&headers) {
        return Err(cut_short("its last scans are missing").into());
    }
    let pixels = match rest {
        // A photo with metadata may be followed by previews or depth maps, which are not frames.
        Some([0xff, 0xd8, ..]) if !headers.iter().any(|it| matches!(it.0, 0xe1 | 0xe2)) => {
            return Err(super::SEVERAL.into());
        }
        Some(_) => decode_with(bytes, width, height, true),
        None => decode_without_end(bytes, width, height),
    };
    let pixels = pixels.map_err(|error| cut_short(&error.to_string()))?;
    Ok(RgbImage::from_raw(width, height, pixels).ok_or("the JPEG has too few pixels")?.into())
}

/// A file without an end marker is whole if what follows it changes no pixel.
fn decode_without_end(bytes: &[u8], width: u32, height: u32) -> Result<Vec<u8>, Cause> {
    // A file that was cut is often padded with zeros, which would decode as pixels.
    let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 3);
    let data = &bytes[..length.min(bytes.len())];
    let ended = |filler: &[u8]| {
        [data.strip_suffix(&[0xff]).unwrap_or(data), filler, &[0xff, END_OF_IMAGE]].concat()
    };
    let pixels = decode_with(&ended(&[]), width, height, true)?;
    let is_whole = decode_with(&ended(&[0xa5; 256]), width, height, false)? == pixels;
    if is_whole { Ok(pixels) } else { Err("its last pixels are missing".into()) }
}

fn decode_with(bytes: &[u8], width: u32, height: u32, strict: bool) -> Result<Vec<u8>, Cause> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(width as usize)
        .set_max_height(height as usize)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // Some cameras leave stray bytes between the headers, which harm no pixel.
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(strict));
    Ok(decoder.decode()?)
}

/// Whether, in a progressive file, scans have begun for the last bit of all 64 coefficients of every component.
fn has_every_scan(segments: &[Segment]) -> bool {
    let mut missing = std::collections::BTreeMap::new();
    for &segment in segments {
        match segment {
            (PROGRESSIVE, [_, _, _, _, _, _, components @ ..]) => {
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

/// A file's segments, and what follows the end marker if there is one.
fn segments(mut bytes: &[u8]) -> (Vec<Segment<'_>>, Option<&[u8]>) {
    let mut segments = Vec::new();
    while let Some(start) = bytes.find_byte(0xff) {
        match &bytes[start + 1..] {
            [END_OF_IMAGE, rest @ ..] => return (segments, Some(rest)),
            // Stuffed zeros, fill bytes, restart markers and the first marker begin no segment.
            rest @ [0 | 0xd0..=0xd8 | 0xff, ..] => bytes = rest,
            [marker, high, low, rest @ ..] => {
                let length = usize::from(u16::from_be_bytes([*high, *low])).saturating_sub(2);
                let content;
                (content, bytes) = rest.split_at(length.min(rest.len()));
                segments.push((*marker, content));
            }
            _ => break,
        }
    }
    (segments, None)
}
