//! Settles a framing from a sample of the known frames, and tells other frames from them.

use std::collections::BTreeMap;

use image::DynamicImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::depth::bits_reached;
use super::{Depth, Framing};
use crate::data::{Footage, Frames, Size, shrunk};
use crate::{Error, Result};

/// The images, and the videos or bags, that are looked at.
const SAMPLED_FRAMES: usize = 48;
const SAMPLED_VIDEOS: usize = 6;
/// Shapes whose proportions differ by less than this factor count as one.
const SAME_SHAPE: f32 = 1.05;

/// What the known frames look like.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    /// The known frames' commonest size.
    pub size: Size,
    /// The least and the most of their widths over their heights.
    pub proportions: [f32; 2],
    /// Whether nearly all of them have colour.
    pub has_colour: bool,
    /// The bits that their values reach.
    pub bits: u8,
}

/// How a frame differs from the known ones, in a way that may be a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Difference {
    /// The frame has other proportions than the known frames, which have this size.
    Shape(Size),
    /// The frame has no colour.
    NoColour,
}

impl Known {
    /// Takes a frame's own size and, unless the network is grey, its prepared bytes.
    pub(crate) fn differences(&self, size: Size, rgb: Option<&[u8]>) -> Vec<Difference> {
        let colour = self.has_colour && rgb.is_some_and(lacks_colour);
        let shape = (!self.has_shape_of(size)).then_some(Difference::Shape(self.size));
        shape.into_iter().chain(colour.then_some(Difference::NoColour)).collect()
    }

    fn has_shape_of(&self, size: Size) -> bool {
        let [least, most] = self.proportions;
        (least / SAME_SHAPE..=most * SAME_SHAPE).contains(&proportion(size))
    }
}

/// What is noted of one known frame.
struct Look {
    size: Size,
    lacks_colour: bool,
    span: Option<[u16; 2]>,
}

impl Framing {
    /// Fills in what was not given, from frames spread over the known ones.
    pub(crate) fn settled(&self, frames: &dyn Frames) -> Result<Self> {
        let indices = spread_over((0..frames.count()).collect(), SAMPLED_FRAMES);
        let looks = indices.into_par_iter().filter_map(|it| self.look(&*frames.frame(it).ok()?));
        self.settled_by(&looks.collect::<Vec<_>>())
    }

    /// Like [`settled`](Self::settled). A video's first frame stands for it, unless it has 16 bits.
    pub(in crate::data) fn settled_on(&self, footage: &Footage) -> Result<Self> {
        let (videos, images) =
            (0..footage.files().count()).partition(|&it| footage.has_several(it));
        let files =
            [spread_over(images, SAMPLED_FRAMES), spread_over(videos, SAMPLED_VIDEOS)].concat();
        let looks = files.into_par_iter().flat_map_iter(|file| {
            let shots = footage.read(file, footage.every());
            let mut looks = shots.filter_map(|mut shot| self.look(&shot.take_picture().ok()?));
            let first = looks.next();
            let rest = first.as_ref().and_then(|first| first.span).map(|_| looks);
            first.into_iter().chain(rest.into_iter().flatten())
        });
        self.settled_by(&looks.collect::<Vec<_>>())
    }

    fn look(&self, frame: &DynamicImage) -> Option<Look> {
        let lacks_colour =
            !frame.color().has_color() || lacks_colour(&shrunk(frame, 1 << 12).ok()?);
        Some(Look {
            size: Size::of(frame),
            lacks_colour,
            span: self.levels(frame).map(|it| it.span()),
        })
    }

    fn settled_by(&self, looks: &[Look]) -> Result<Self> {
        let mut counts = BTreeMap::<_, usize>::new();
        looks
            .iter()
            .for_each(|it| *counts.entry((it.size.width, it.size.height)).or_default() += 1);
        let Some((&(width, height), _)) = counts.iter().max_by_key(|it| it.1) else {
            return Ok(self.clone());
        };
        let (size, proportions) =
            (Size::new(width, height), looks.iter().map(|it| proportion(it.size)));
        let spans: Vec<_> = looks.iter().filter_map(|look| look.span).collect();
        let known = Known {
            bits: bits_reached(&spans),
            size,
            proportions: [
                proportions.clone().fold(f32::MAX, f32::min),
                proportions.fold(0.0, f32::max),
            ],
            has_colour: 10 * looks.iter().filter(|it| it.lacks_colour).count() < looks.len(),
        };
        if let Some(crop) = self.crop.filter(|crop| !crop.fits(self.crop_of.unwrap_or(size))) {
            let problem =
                format!("the crop {crop} does not lie within the known frames, which are {size}");
            return Err(Error::invalid(
                problem,
                "give its left, top, width and height in their pixels",
            ));
        }
        if let Some(ignored) = self.ignored.as_ref().filter(|it| !known.has_shape_of(it.size)) {
            let problem = format!("the mask is {}, and the known frames are {size}", ignored.size);
            return Err(Error::invalid(
                problem,
                "paint the mask over a whole frame, before any crop",
            ));
        }
        let settled = Self {
            crop_of: self.crop.and(self.crop_of.or(Some(size))),
            depth: self.depth.or(Some(Depth::of(&spans, looks.len()))),
            known: self.known.or(Some(known)),
            ..self.clone()
        };
        if settled.spread(ndarray::aview2(&[[0.0]]), size).iter().all(|it| it.is_nan()) {
            return Err(Error::invalid("the mask covers the whole crop", "change one of them"));
        }
        Ok(settled)
    }
}

fn spread_over(all: Vec<usize>, most: usize) -> Vec<usize> {
    all.iter().copied().step_by(all.len().div_ceil(most).max(1)).collect()
}

fn proportion(size: Size) -> f32 {
    size.width as f32 / size.height as f32
}

/// Whether RGB bytes show a scene in greys. A black frame says nothing either way.
fn lacks_colour(rgb: &[u8]) -> bool {
    let is_grey =
        |[red, green, blue]: &[u8; 3]| red.abs_diff(*green).max(blue.abs_diff(*green)) <= 2;
    rgb.as_chunks().0.iter().all(is_grey) && rgb.iter().any(|&level| level > 32)
}
