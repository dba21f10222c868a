//! Frames in a grid.

use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgb, RgbImage};

use crate::data::Size;

const GAP: u32 = 12;

/// Each frame with its partner on its right, both at the size `cell`, and `columns` pairs a row.
pub fn side_by_side(
    frames: &[DynamicImage],
    partners: &[DynamicImage],
    cell: Size,
    columns: u32,
) -> RgbImage {
    let (across, down, columns) = (2 * cell.width + GAP, cell.height + GAP, columns.max(1));
    let rows = (frames.len() as u32).div_ceil(columns);
    let mut sheet = RgbImage::from_pixel(columns * across + GAP, rows * down + GAP, Rgb([255; 3]));
    for (index, pair) in (0..).zip(frames.iter().zip(partners)) {
        for (side, picture) in (0..).zip([pair.0, pair.1]) {
            let picture = picture.resize_exact(cell.width, cell.height, FilterType::Triangle);
            let x = GAP + index % columns * across + side * cell.width;
            let y = GAP + index / columns * down;
            imageops::replace(&mut sheet, &picture.into_rgb8(), x.into(), y.into());
        }
    }
    sheet
}
