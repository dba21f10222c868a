//! How well heat maps find the novel pixels, in memory that does not grow with the frames.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::F32;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use ndarray::{Array2, ArrayView2, azip};
use serde::Serialize;

use super::metrics::Ranking;
use crate::{Error, Result};

/// The low bits of a score that are dropped. Scores within 1 in 4,096 of each other may tie.
const DROPPED_BITS: u32 = 11;

/// The figures over all pixels of all frames together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PixelFigures {
    /// How often a novel pixel outscores a normal one.
    pub pixel_auroc: f64,
    /// The area under their precision-recall curve. Chance is the share of pixels that are novel.
    pub pixel_ap: f64,
}

/// The id that marks void in a mask of small labels, and novel pixels in any other.
const VOID: u16 = 255;

/// How many normal and novel pixels have had each score.
///
/// All but zero is novel in a mask. Once any mask has 255 beside small labels such as 1, the pixels
/// with 255 are void in all of them, and are left out.
#[derive(Clone, Debug)]
pub struct PixelTally {
    /// For each score, the pixels with zero, with other ids, and with 255.
    counts: Vec<[u64; 3]>,
    has_void: bool,
}

impl Default for PixelTally {
    fn default() -> Self {
        Self { counts: vec![[0; 3]; 1 << (31 - DROPPED_BITS)], has_void: false }
    }
}

impl PixelTally {
    /// Stretches a map of scores from zero up over a mask. A pixel whose score is NaN is left out.
    pub fn add(&mut self, map: ArrayView2<f32>, mask: ArrayView2<u16>) {
        let (mut has_255, mut highest_other) = (false, 0);
        azip!((score in &stretched(map, mask.dim()), &id in mask) {
            let id = if id == u16::MAX { VOID } else { id };
            has_255 |= id == VOID;
            highest_other = highest_other.max(if id == VOID { 0 } else { id });
            if !score.is_nan() {
                // The bits of floats that are not negative are in the order of their values.
                let counts = &mut self.counts[(score.abs().to_bits() >> DROPPED_BITS) as usize];
                counts[usize::from(id != 0) + usize::from(id == VOID)] += 1;
            }
        });
        // The soft edge of a white shape has high levels too.
        self.has_void |= has_255 && (1..100).contains(&highest_other);
    }

    /// Whether 255 is taken for void.
    pub fn has_void(&self) -> bool {
        self.has_void
    }

    /// The figures so far. There must have been both kinds of pixel.
    pub fn figures(&self) -> Result<PixelFigures> {
        let kinds = |&[normal, novel, white]: &[u64; 3]| {
            [normal, novel + if self.has_void { 0 } else { white }]
        };
        let counts = self.counts.iter().rev().map(kinds).filter(|&counts| counts != [0; 2]);
        let ranking = Ranking(counts.map(|counts| counts.map(|count| count as f64)).collect());
        let figures =
            PixelFigures { pixel_auroc: ranking.auroc(), pixel_ap: ranking.average_precision() };
        Some(figures).filter(|it| it.pixel_auroc.is_finite()).ok_or_else(|| {
            Error::invalid(
                "the masks that were read do not have both normal and novel pixels",
                "give a PNG mask for each novel frame, with its stem, and with zero for normal",
            )
        })
    }
}

/// A map at another height and width, by bilinear interpolation.
pub(crate) fn stretched(map: ArrayView2<f32>, (height, width): (usize, usize)) -> Array2<f32> {
    if map.dim() == (height, width) {
        return map.to_owned();
    }
    let values: Vec<_> = map.iter().map(|&value| F32::new(value)).collect();
    let source = TypedImageRef::new(map.ncols() as u32, map.nrows() as u32, &values);
    let mut resized = TypedImage::<F32>::new(width as u32, height as u32);
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    let source = source.expect("the values are the whole map");
    Resizer::new().resize_typed(&source, &mut resized, &options).expect("nothing is cropped");
    let values = resized.pixels().iter().map(|pixel| pixel.0).collect();
    Array2::from_shape_vec((height, width), values).expect("the size is its own")
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::stats::{auroc, average_precision};

    #[test]
    fn pixels_count_as_frames_would_after_bilinear_stretching() {
        let (map, mut tally) = (array![[0.0, 4.0]], PixelTally::default());
        assert_eq!(stretched(map.view(), (1, 4)), array![[0.0, 1.0, 3.0, 4.0]]);
        tally.add(map.view(), array![[0, 0, 0, 0]].view());
        assert!(tally.figures().is_err());
        tally.add(map.view(), array![[0, 200, 0, 255]].view());
        let (normal, novel) = ([0.0, 1.0, 3.0, 4.0, 0.0, 3.0], [1.0, 4.0]);
        let expected = PixelFigures {
            pixel_auroc: auroc(&normal, &novel),
            pixel_ap: average_precision(&normal, &novel),
        };
        assert_eq!(tally.figures().unwrap(), expected);

        let mut tally = PixelTally::default();
        tally.add(map.view(), array![[255, 0, 0, 255]].view());
        tally.add(map.view(), array![[255, 0, 1, 0]].view());
        assert_eq!(tally.figures().unwrap().pixel_auroc, auroc(&[1.0, 3.0, 1.0, 4.0], &[3.0]));
    }
}
