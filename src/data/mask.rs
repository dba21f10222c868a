//! PNG masks. `image` would turn a palette's indices into colours, and so lose the ids.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use ndarray::Array2;
use png::{ColorType, Decoder, Limits};

use super::guard::{Cause, guarded, require_few_pixels, unreadable};
use crate::Result;

/// A number for each pixel, by row and column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask(pub Array2<u16>);

impl Mask {
    /// Reads a palette's indices or grey levels as they are stored. A colour file must be grey.
    pub fn read(path: &Path) -> Result<Self> {
        let ids = guarded(|| decode(path)).and_then(|mut channels| {
            match channels.iter().all(|it| it == channels[0]) {
                true => Ok(channels.swap_remove(0)),
                false => {
                    Err("it holds colours, where a mask has ids in a palette or as grey levels"
                        .into())
                }
            }
        });
        ids.map(Self).map_err(unreadable(path))
    }

    /// Reads a mask that marks pixels. If it has colours, any but black becomes 1.
    pub fn read_marked(path: &Path) -> Result<Self> {
        let mut channels = guarded(|| decode(path)).map_err(unreadable(path))?;
        if channels.iter().all(|it| it == channels[0]) {
            return Ok(Self(channels.swap_remove(0)));
        }
        let any = channels.into_iter().reduce(|a, b| a | b).expect("a picture has a channel");
        Ok(Self(any.mapv(|level| level.min(1))))
    }

    /// The numbers that occur, in order, each with its count of pixels.
    pub fn counts(&self) -> impl Iterator<Item = (u16, u64)> + use<> {
        let mut counts = vec![0; 1 << 16];
        self.0.for_each(|&id| counts[usize::from(id)] += 1);
        (0..=u16::MAX).zip(counts).filter(|&(_, count)| count > 0)
    }
}

/// Each channel but alpha.
fn decode(path: &Path) -> Result<Vec<Array2<u16>>, Cause> {
    let file = BufReader::new(File::open(path)?);
    let mut reader = Decoder::new_with_limits(file, Limits { bytes: 1 << 30 }).read_info()?;
    require_few_pixels(reader.info().width, reader.info().height)?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut bytes)?;

    let (bits, samples) = (frame.bit_depth as usize, frame.color_type.samples());
    let sample = |row: usize, index: usize| {
        let (line, bit) = (&bytes[row * frame.line_size..], index * bits);
        match bits {
            16 => u16::from_be_bytes([line[bit / 8], line[bit / 8 + 1]]),
            _ => u16::from(line[bit / 8]) >> (8 - bits - bit % 8) & ((1 << bits) - 1),
        }
    };
    let size = (frame.height as usize, frame.width as usize);
    let channel = |channel| Array2::from_shape_fn(size, |(y, x)| sample(y, x * samples + channel));
    let coloured = matches!(frame.color_type, ColorType::Rgb | ColorType::Rgba);
    Ok((0..if coloured { 3 } else { 1 }).map(channel).collect())
}
