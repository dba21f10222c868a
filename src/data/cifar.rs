//! CIFAR-10's binary files.

use std::fs;
use std::path::Path;

use image::{DynamicImage, Rgb, RgbImage};

use crate::{Error, Result};

const SIDE: u32 = 32;
const PLANE: usize = (SIDE * SIDE) as usize;

/// Reads a file such as `data_batch_1.bin`: for each image, its class and then its red, green and
/// blue planes.
pub fn read_cifar10(path: &Path) -> Result<Vec<(u8, DynamicImage)>> {
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    let (records, rest) = bytes.as_chunks::<{ 1 + 3 * PLANE }>();
    if records.is_empty() || !rest.is_empty() || records.iter().any(|record| record[0] >= 10) {
        let cause = "it is cut short, or is not in CIFAR-10's binary form".into();
        return Err(Error::Unreadable { name: path.display().to_string(), cause });
    }
    let labelled = |[class, planes @ ..]: &[u8; 1 + 3 * PLANE]| {
        let pixel = |x, y| Rgb([0, 1, 2].map(|it| planes[it * PLANE + (y * SIDE + x) as usize]));
        (*class, RgbImage::from_fn(SIDE, SIDE, pixel).into())
    };
    Ok(records.iter().map(labelled).collect())
}
