//! MNIST's IDX files, plain or gzipped.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use image::{DynamicImage, GrayImage};

use crate::{Error, Result};

/// The most that a file may hold once unpacked.
const MAX_BYTES: u64 = 1 << 31;

/// Reads a file such as `train-images-idx3-ubyte.gz`.
pub fn read_idx_images(path: &Path) -> Result<Vec<DynamicImage>> {
    let ([_, height, width], pixels) = read(path)?;
    let image = |pixels: &[u8]| GrayImage::from_raw(width, height, pixels.to_vec());
    Ok(pixels.chunks(height as usize * width as usize).filter_map(image).map(Into::into).collect())
}

/// Reads a file such as `train-labels-idx1-ubyte.gz`.
pub fn read_idx_labels(path: &Path) -> Result<Vec<u8>> {
    read::<1>(path).map(|(_, labels)| labels)
}

/// The header is two zeros, the type (8 for bytes), the number of axes, and their big-endian sizes.
fn read<const AXES: usize>(path: &Path) -> Result<([u32; AXES], Vec<u8>)> {
    let file = File::open(path).map_err(Error::io("read", path))?;
    let reader: Box<dyn Read> = match path.extension().is_some_and(|extension| extension == "gz") {
        true => Box::new(GzDecoder::new(file)),
        false => Box::new(file),
    };
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES).read_to_end(&mut bytes).map_err(Error::io("read", path))?;

    let unreadable = |cause| Error::Unreadable { name: path.display().to_string(), cause };
    let rest = bytes.strip_prefix(&[0, 0, 8, AXES as u8]);
    let Some((header, values)) = rest.and_then(|rest| rest.split_at_checked(4 * AXES)) else {
        return Err(unreadable(format!("it is not an IDX file of bytes with {AXES} axes")));
    };
    let sizes = std::array::from_fn(|axis| u32::from_be_bytes(header.as_chunks().0[axis]));
    let promised: u128 = sizes.iter().map(|&size| u128::from(size)).product();
    if promised == 0 || promised != values.len() as u128 {
        return Err(unreadable(format!(
            "its header says {sizes:?}, but it has {} values",
            values.len()
        )));
    }
    Ok((sizes, values.to_vec()))
}
