//! Reads one image file whole, or says why not.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::{Error, Result};

/// The most pixels in an image file. A larger one is refused from its header.
pub const MAX_PIXELS: u64 = 120_000_000;

/// The most bytes in one, which is above that of such an image in any format.
const MAX_BYTES: u64 = 2 << 30;

pub(super) type Cause = Box<dyn std::error::Error>;

/// Decodes an image by its content, whatever its extension, and turns it upright.
pub fn read_image(path: &Path) -> Result<DynamicImage> {
    decode(path).map_err(unreadable(path))
}

pub(super) fn unreadable(path: &Path) -> impl Fn(Cause) -> Error {
    |cause| Error::Unreadable {
        name: path.display().to_string(),
        cause: cause.to_string().trim().to_owned(),
    }
}

pub(super) fn require_few_pixels(width: u32, height: u32) -> Result<(), Cause> {
    let pixels = u64::from(width) * u64::from(height);
    if pixels <= MAX_PIXELS {
        // A decoder's own planes and a copy in another colour type come on top of the picture.
        return crate::memory::require(8 * pixels, "it").map_err(|error| error.first_line().into());
    }
    let limit = MAX_PIXELS / 1_000_000;
    Err(format!("at {width}x{height} it is over the limit of {limit} megapixels").into())
}

fn decode(path: &Path) -> Result<DynamicImage, Cause> {
    let mut file = BufReader::new(File::open(path)?);
    if file.get_ref().metadata()?.len() > MAX_BYTES {
        return Err(format!("it is over the limit of {} GiB", MAX_BYTES >> 30).into());
    }
    let reader = ImageReader::new(&mut file).with_guessed_format()?;
    let Some(format) = reader.format().filter(ImageFormat::reading_enabled) else {
        return Err(match file.get_ref().metadata()?.len() {
            0 => "the file is empty".into(),
            _ => "it is not a JPEG, PNG, BMP, PNM, TIFF or WebP image".into(),
        });
    };
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    require_few_pixels(width, height)?;
    let orientation = decoder.orientation()?;
    let mut image = if format == ImageFormat::Jpeg {
        drop(decoder);
        file.rewind()?;
        decode_jpeg_strictly(file, width, height)?
    } else {
        DynamicImage::from_decoder(decoder)?
    };
    image.apply_orientation(orientation);
    Ok(image)
}

/// `image` fills the rest of a JPEG that is cut short with grey, and reports no error.
fn decode_jpeg_strictly(
    mut file: impl std::io::Read,
    width: u32,
    height: u32,
) -> Result<DynamicImage, Cause> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(width as usize)
        .set_max_height(height as usize)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
    // Some cameras leave stray bytes between the headers, which harm no pixel.
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    let pixels = decoder.decode().map_err(|error| {
        format!("the JPEG is cut short or damaged ({})", error.to_string().trim())
    })?;
    let image = RgbImage::from_raw(width, height, pixels).ok_or("the JPEG has too few pixels")?;
    Ok(image.into())
}
