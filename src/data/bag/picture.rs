//! Turns an image message into a picture.

use image::DynamicImage;

use super::message::Message;
use crate::Error;
use crate::data::guard::{Cause, require_few_pixels};
use crate::data::shot::Content;
use crate::data::{Layout, Pixels, Size};

/// A picture that is yet to be decoded, or else why this kind of message cannot be.
pub fn content(message: Message, is_raw: bool) -> Content {
    // image_transport writes a format such as `bgr8; jpeg compressed bgr8`.
    let layout = layout(message.encoding.split(';').next().unwrap_or_default());
    match layout {
        Some(layout) if is_raw => Content::Encoded(Box::new(move || raw(&message, layout))),
        _ if is_raw || message.encoding.contains("compressedDepth") => {
            Content::damaged(format!("the encoding {:?} is not supported", message.encoding))
        }
        _ => Content::Encoded(Box::new(move || compressed(&message, layout))),
    }
}

/// The layout of one of ROS's encodings, and whether a sample has two bytes.
fn layout(encoding: &str) -> Option<(Layout, bool)> {
    let encoding = encoding.trim().to_lowercase();
    let is_deep = encoding.contains("16");
    let layout = match &*encoding {
        "rgb8" | "rgb16" => Layout::Rgb,
        "bgr8" | "bgr16" | "8uc3" | "16uc3" => Layout::Bgr,
        "rgba8" | "rgba16" => Layout::Rgba,
        "bgra8" | "bgra16" | "8uc4" | "16uc4" => Layout::Bgra,
        "mono8" | "mono16" | "8uc1" | "16uc1" => Layout::Grey,
        "yuyv" | "yuv422_yuy2" => Layout::Yuyv,
        "uyvy" | "yuv422" => Layout::Uyvy,
        "nv12" => Layout::Nv12,
        "nv21" => Layout::Nv21,
        "bayer_rggb8" | "bayer_rggb16" => Layout::Rggb,
        "bayer_bggr8" | "bayer_bggr16" => Layout::Bggr,
        "bayer_grbg8" | "bayer_grbg16" => Layout::Grbg,
        "bayer_gbrg8" | "bayer_gbrg16" => Layout::Gbrg,
        _ => return None,
    };
    Some((layout, is_deep))
}

fn raw(message: &Message, (layout, is_deep): (Layout, bool)) -> Result<DynamicImage, Cause> {
    let (size, bytes) = (message.size(), &message.data[..]);
    require_few_pixels(size.width, size.height)?;
    // Some drivers leave the step at zero.
    let packed = Pixels::packed(bytes, size, layout).stride << usize::from(is_deep);
    let stride = if message.step == 0 { packed } else { message.step as usize };
    let pixels = Pixels { bytes, size, stride, layout };
    let picture = match (is_deep, message.is_bigendian) {
        (false, _) => pixels.to_picture(),
        (true, false) => pixels.to_deep_picture(u16::from_le_bytes),
        (true, true) => pixels.to_deep_picture(u16::from_be_bytes),
    };
    picture.map_err(|error| match error {
        Error::Unreadable { name, cause } => format!("for {name}, {cause}").into(),
        other => other.into(),
    })
}

fn compressed(message: &Message, layout: Option<(Layout, bool)>) -> Result<DynamicImage, Cause> {
    let picture = crate::data::image::decode(&message.data)?;
    let Some((layout, is_deep)) = layout.filter(|_| message.encoding.starts_with("bayer")) else {
        return Ok(picture);
    };
    // A mosaic is compressed as a grey picture, unless the sender has made colours of it.
    if picture.as_rgb8().is_some_and(|it| it.pixels().any(|pixel| pixel[0] != pixel[2])) {
        return Ok(picture);
    }
    let size = Size::of(&picture);
    let grey = match is_deep {
        true => DynamicImage::from(picture.into_luma16()),
        false => picture.into_luma8().into(),
    };
    let stride = (size.width as usize) << usize::from(is_deep);
    let pixels = Pixels { bytes: grey.as_bytes(), size, stride, layout };
    Ok(if is_deep { pixels.to_deep_picture(u16::from_ne_bytes) } else { pixels.to_picture() }?)
}
