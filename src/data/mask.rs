//! PNG masks. `image` would turn a palette's indices into colours, and so lose the ids.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use ndarray::Array2;
use png::{ColorType, Decoder, Limits};

use super::decode::{Cause, require_few_pixels, unreadable};
use super::{files_in, stem};
use crate::{Error, Result};

/// A number for each pixel, by row and column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask(pub Array2<u16>);

impl Mask {
    /// Reads a palette's indices or grey levels as they are stored. A colour file must be grey.
    pub fn read(path: &Path) -> Result<Self> {
        let ids = decode(path).and_then(|mut channels| {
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

    /// Reads a mask of which only zero and not zero matter, so that any colour but black will do.
    pub fn read_marked(path: &Path) -> Result<Self> {
        let channels = decode(path).map_err(unreadable(path))?;
        Ok(Self(channels.into_iter().reduce(|a, b| a | b).expect("a picture has a channel")))
    }

    /// The numbers that occur, in order.
    pub fn distinct(&self) -> Vec<u16> {
        let mut present = vec![false; 1 << 16];
        self.0.for_each(|&id| present[usize::from(id)] = true);
        (0..=u16::MAX).filter(|&id| present[usize::from(id)]).collect()
    }
}

/// The PNG files in a folder, by their frames' stems.
#[derive(Clone, Debug)]
pub struct Masks(HashMap<String, Vec<PathBuf>>);

impl Masks {
    /// Searches a folder to any depth. A mask's stem may end in BDD's `_train_id`.
    pub fn find(folder: &Path) -> Result<Self> {
        let mut masks = HashMap::<_, Vec<_>>::new();
        for mask in files_in(folder, "png")? {
            masks
                .entry(stem(&mask).trim_end_matches("_train_id").to_owned())
                .or_default()
                .push(mask);
        }
        Ok(Self(masks))
    }

    /// The mask with this frame's stem. Of several, it is the one in a folder of the same name.
    pub fn of(&self, frame: &Path) -> Result<Option<&Path>> {
        let Some(named) = self.0.get(&stem(frame)) else { return Ok(None) };
        let beside = |mask: &&PathBuf| mask.iter().nth_back(1) == frame.iter().nth_back(1);
        match (&named[..], &named.iter().filter(beside).collect::<Vec<_>>()[..]) {
            ([mask], _) | (_, &[mask]) => Ok(Some(mask)),
            _ => Err(Error::Unreadable {
                name: format!("the mask of {}", frame.display()),
                cause: format!("it could be {} or {}", named[0].display(), named[1].display()),
            }),
        }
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
