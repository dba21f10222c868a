//! Parts of a frame: the crop that is kept, and the rectangles that are ignored.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::data::{Mask, Size};
use crate::{Error, Result};

/// A rectangle of pixels, written `X,Y,W,H`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crop {
    /// The pixels to its left.
    pub x: u32,
    /// The pixels above it.
    pub y: u32,
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
}

impl Crop {
    pub(super) fn whole(Size { width, height }: Size) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    pub(super) fn columns(self) -> Range<usize> {
        self.x as usize..self.x as usize + self.width as usize
    }

    pub(super) fn rows(self) -> Range<usize> {
        self.y as usize..self.y as usize + self.height as usize
    }

    pub(super) fn fits(self, size: Size) -> bool {
        let fits = |span: Range<usize>, side: u32| !span.is_empty() && span.end <= side as usize;
        fits(self.columns(), size.width) && fits(self.rows(), size.height)
    }

    /// The pixels of a frame of size `to` that this part of a frame of size `from` touches.
    pub(super) fn scaled(self, from: Size, to: Size) -> Self {
        let scale = |span: Range<usize>, from: u32, to: u32| {
            let [from, to] = [from, to].map(u64::from);
            let start = (span.start as u64 * to / from).min(to);
            (start as u32, ((span.end as u64 * to).div_ceil(from).min(to) - start) as u32)
        };
        let (x, width) = scale(self.columns(), from.width, to.width);
        let (y, height) = scale(self.rows(), from.height, to.height);
        Self { x, y, width, height }
    }
}

impl FromStr for Crop {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split(',').map(|it| it.trim().parse()).collect::<Result<Vec<_>, _>>().as_deref()
        {
            Ok(&[x, y, width, height]) if width > 0 && height > 0 => {
                Ok(Self { x, y, width, height })
            }
            _ => Err(Error::invalid(
                format!("{text:?} is not a crop"),
                "write its left, top, width and height in pixels, like 0,0,1280,600",
            )),
        }
    }
}

impl fmt::Display for Crop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{},{},{},{}", self.x, self.y, self.width, self.height)
    }
}

/// The marked pixels of a mask, as rectangles that do not overlap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ignored {
    pub size: Size,
    pub rectangles: Vec<Crop>,
}

impl Ignored {
    pub fn of(Mask(mask): &Mask) -> Self {
        let (mut rectangles, mut above) = (Vec::<Crop>::new(), BTreeMap::new());
        for (y, row) in (0..).zip(mask.rows()) {
            let (mut x, mut here) = (0, BTreeMap::new());
            for run in row.to_vec().chunk_by(|a, b| (*a == 0) == (*b == 0)) {
                let width = run.len() as u32;
                if run[0] != 0 {
                    // A run that equals one in the row above makes its rectangle taller.
                    let index = above.get(&(x, width)).copied().unwrap_or_else(|| {
                        rectangles.push(Crop { x, y, width, height: 0 });
                        rectangles.len() - 1
                    });
                    rectangles[index].height += 1;
                    here.insert((x, width), index);
                }
                x += width;
            }
            above = here;
        }
        Self { size: Size::new(mask.ncols() as u32, mask.nrows() as u32), rectangles }
    }

    /// The share of the frame that is ignored.
    pub fn share(&self) -> f64 {
        let area = |it: Crop| f64::from(it.width) * f64::from(it.height);
        self.rectangles.iter().copied().map(area).sum::<f64>() / area(Crop::whole(self.size))
    }

    /// The rectangles in a frame of this size.
    pub fn scaled(&self, size: Size) -> impl Iterator<Item = Crop> {
        self.rectangles.iter().map(move |it| it.scaled(self.size, size))
    }
}
