//! What is done to every frame before it is resized: its bit depth, a crop, and parts to ignore.

mod area;
mod depth;
mod framed;
mod known;

use std::borrow::Cow;
use std::fmt::Display;

pub use area::Crop;
use area::Ignored;
pub use depth::Depth;
use depth::Levels;
pub(crate) use framed::Framed;
use image::{DynamicImage, GrayImage, RgbImage};
pub use known::{Difference, Known};
use ndarray::{Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::{Mask, Size};
use crate::error::within;
use crate::stats::stretched;
use crate::{Error, Result};

/// What ignored pixels become.
const FILL: u8 = 128;
/// The rows and columns of pixels that a frame's depth is judged by.
const SAMPLED: (usize, usize) = (108, 192);

/// The part of a camera's frames that a model looks at, and the values that they span.
///
/// A model keeps its framing, and applies it to every frame that it scores. The default changes
/// nothing, and training fills in the depth and the look of the known frames.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Framing {
    crop: Option<Crop>,
    /// The size of the frames whose pixels the crop counts.
    crop_of: Option<Size>,
    ignored: Option<Ignored>,
    depth: Option<Depth>,
    known: Option<Known>,
}

impl Framing {
    /// The framing that changes nothing and refuses nothing.
    pub const NONE: &Self =
        &Self { crop: None, crop_of: None, ignored: None, depth: None, known: None };

    /// Keeps only this part, in pixels of the known frames. Frames of another size keep the same share.
    pub fn with_crop(self, crop: Crop) -> Self {
        Self { crop: Some(crop), crop_of: None, ..self }
    }

    /// Ignores the pixels that are not zero in a mask, which spans the whole frame at any size.
    pub fn with_ignored(self, mask: &Mask) -> Result<Self> {
        let ignored = Ignored::of(mask);
        let problem = match ignored.share() {
            0.0 => "the mask marks no pixel to ignore",
            ..1.0 => return Ok(Self { ignored: Some(ignored), ..self }),
            _ => "the mask marks every pixel to ignore",
        };
        Err(Error::invalid(problem, "paint what is to be ignored white, and the rest black"))
    }

    /// Takes 16-bit frames to use their lowest `bits`, whatever the known frames suggest.
    pub fn with_bit_depth(self, bits: u8) -> Result<Self> {
        within("the bit depth", bits, 1..=16)?;
        Ok(self.with_depth(Depth::Bits(bits)))
    }

    pub(crate) fn with_depth(self, depth: Depth) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// The crop and the mask alone, for training on other frames from the same camera.
    pub fn areas(&self) -> Self {
        Self { depth: None, known: None, ..self.clone() }
    }

    /// The crop, in pixels of the known frames.
    pub fn crop(&self) -> Option<Crop> {
        self.crop
    }

    /// The share of a whole frame that is ignored.
    pub fn ignored_share(&self) -> Option<f64> {
        self.ignored.as_ref().map(Ignored::share)
    }

    /// The values that frames must span. Without it, they use the whole range of their type.
    pub fn depth(&self) -> Option<Depth> {
        self.depth
    }

    /// What the known frames look like.
    pub fn known(&self) -> Option<&Known> {
        self.known.as_ref()
    }

    /// The part of a frame that is looked at. A frame of plainly another depth is refused by `name`.
    pub fn apply<'f>(
        &self,
        frame: Cow<'f, DynamicImage>,
        name: &dyn Display,
    ) -> Result<Cow<'f, DynamicImage>> {
        self.levelled(frame, name).map(|frame| self.view(frame))
    }

    /// A whole frame, with its depth brought to that of its type.
    pub(crate) fn levelled<'f>(
        &self,
        frame: Cow<'f, DynamicImage>,
        name: &dyn Display,
    ) -> Result<Cow<'f, DynamicImage>> {
        let Some(depth) = self.depth.filter(|_| !frame.as_bytes().is_empty()) else {
            return Ok(frame);
        };
        let levels = self.levels(&frame);
        if let Some(mismatch) = depth
            .mismatch(levels.as_ref(), self.known.map_or(16, |known| known.bits))
            .or_else(|| outside_unit_range(&frame))
        {
            return Err(Error::unreadable(
                name,
                format!("{mismatch}, but the known frames have {depth}"),
            ));
        }
        let Some(samples) = frame.as_flat_samples_u16().filter(|_| depth.range() != [0, u16::MAX])
        else {
            return Ok(frame);
        };
        let [black, white] = depth.range().map(f32::from);
        // A conversion to an integer clamps.
        let byte =
            |&value: &u16| ((f32::from(value) - black) * (255.0 / (white - black)) + 0.5) as u8;
        let (bytes, stored) =
            (samples.samples.iter().map(byte), usize::from(samples.layout.channels));
        let kept = if frame.color().has_color() { 3 } else { 1 };
        let bytes = match stored == kept {
            true => bytes.collect(),
            false => bytes.enumerate().filter(|it| it.0 % stored < kept).map(|it| it.1).collect(),
        };
        let picture = match kept {
            1 => GrayImage::from_raw(frame.width(), frame.height(), bytes).map(DynamicImage::from),
            _ => RgbImage::from_raw(frame.width(), frame.height(), bytes).map(DynamicImage::from),
        };
        Ok(Cow::Owned(picture.expect("there is a byte for each sample")))
    }

    /// The crop of a levelled frame, with its ignored pixels grey.
    pub(crate) fn view<'f>(&self, mut frame: Cow<'f, DynamicImage>) -> Cow<'f, DynamicImage> {
        let size = Size::of(&frame);
        if let Some(ignored) = &self.ignored {
            let mut picture = frame.into_owned().into_rgb8();
            let (line, samples): (_, &mut [u8]) = (3 * size.width as usize, &mut picture);
            for area in ignored.scaled(size) {
                let columns = 3 * area.columns().start..3 * area.columns().end;
                area.rows().for_each(|row| samples[row * line..][columns.clone()].fill(FILL));
            }
            frame = Cow::Owned(picture.into());
        }
        match self.region(size) {
            whole if whole == Crop::whole(size) => frame,
            Crop { x, y, width, height } => Cow::Owned(frame.crop_imm(x, y, width, height)),
        }
    }

    /// For a grid of cells over the crop, whether each one's centre is looked at.
    pub fn kept_cells(&self, grid: (usize, usize)) -> Array2<bool> {
        let mut kept = Array2::from_elem(grid, true);
        let Some(ignored) = &self.ignored else { return kept };
        let region = self.region(ignored.size);
        let cells = |span: std::ops::Range<usize>, within: std::ops::Range<usize>, count: usize| {
            let scale = count as f64 / within.len() as f64;
            let cell = |at: usize| {
                (((at as f64 - within.start as f64) * scale - 0.5).ceil() as usize).min(count)
            };
            cell(span.start)..cell(span.end)
        };
        for area in &ignored.rectangles {
            let rows = cells(area.rows(), region.rows(), grid.0);
            kept.slice_mut(s![rows, cells(area.columns(), region.columns(), grid.1)]).fill(false);
        }
        // The grid is too coarse for what is left.
        if kept.iter().any(|&it| it) { kept } else { Array2::from_elem(grid, true) }
    }

    /// Stretches a heat map over a whole frame of this size. Pixels that are not looked at get NaN.
    pub fn spread(&self, map: ArrayView2<f32>, size: Size) -> Array2<f32> {
        let mut whole = Array2::from_elem((size.height as usize, size.width as usize), f32::NAN);
        let mut region = whole.slice_mut(s![self.region(size).rows(), self.region(size).columns()]);
        stretched(map, region.dim()).assign_to(&mut region);
        for area in self.ignored.iter().flat_map(|ignored| ignored.scaled(size)) {
            whole.slice_mut(s![area.rows(), area.columns()]).fill(f32::NAN);
        }
        whole
    }

    /// The pixels of a whole frame of this size that lie under these rows and columns of a heat map.
    pub(crate) fn area_of_cells(
        &self,
        [rows, columns]: [std::ops::Range<usize>; 2],
        grid: (usize, usize),
        size: Size,
    ) -> Crop {
        let [x, y, width, height] =
            [columns.start, rows.start, columns.len(), rows.len()].map(|it| it as u32);
        let (grid, region) = (Size::new(grid.1 as u32, grid.0 as u32), self.region(size));
        let area =
            Crop { x, y, width, height }.scaled(grid, Size::new(region.width, region.height));
        Crop { x: region.x + area.x, y: region.y + area.y, ..area }
    }

    /// Whether two framings make the same of a frame that both accept.
    pub(crate) fn acts_like(&self, other: &Self) -> bool {
        let effect = |it: &Self| (it.crop, it.crop_of, it.depth.unwrap_or(Depth::Bytes).range());
        effect(self) == effect(other) && self.ignored == other.ignored
    }

    /// Whether a framing from a file can be applied.
    pub(crate) fn is_valid(&self) -> bool {
        self.depth.is_none_or(Depth::is_valid)
            && self.crop.is_none_or(|crop| self.crop_of.is_some_and(|size| crop.fits(size)))
            && self.ignored.iter().all(|it| {
                !it.rectangles.is_empty() && it.rectangles.iter().all(|area| area.fits(it.size))
            })
    }

    /// The crop in a frame of this size.
    fn region(&self, size: Size) -> Crop {
        let scaled = self.crop.zip(self.crop_of).map(|(crop, of)| crop.scaled(of, size));
        scaled.or(self.crop).filter(|crop| crop.fits(size)).unwrap_or(Crop::whole(size))
    }

    /// A sample of the values that are looked at, if the frame has 16 bits.
    fn levels(&self, frame: &DynamicImage) -> Option<Levels> {
        let (samples, region) = (frame.as_flat_samples_u16()?, self.region(Size::of(frame)));
        let colours = if frame.color().has_color() { 3 } else { 1 };
        let centre = |cell: usize, cells: usize, side: u32| {
            ((2 * cell + 1) * side as usize / (2 * cells)) as u32
        };
        let mut values = Vec::new();
        for ((row, column), _) in self.kept_cells(SAMPLED).indexed_iter().filter(|it| *it.1) {
            let x = region.x + centre(column, SAMPLED.1, region.width);
            let y = region.y + centre(row, SAMPLED.0, region.height);
            values.extend(samples.get_sample(((row + column) % colours) as u8, x, y));
        }
        Some(Levels::new(values))
    }
}

/// Floating-point frames run from 0 to 1.
fn outside_unit_range(frame: &DynamicImage) -> Option<String> {
    let values = frame.as_flat_samples_f32()?.samples;
    let outside = values.iter().filter(|value| !(-0.25..1.5).contains(*value)).count();
    (outside > values.len() / 100)
        .then(|| "its floating-point values are not between 0 and 1".into())
}
