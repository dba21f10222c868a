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

/// How many normal and novel pixels have had each score.
#[derive(Clone, Debug)]
pub struct PixelTally(Vec<[u64; 2]>);

impl Default for PixelTally {
    fn default() -> Self {
        Self(vec![[0; 2]; 1 << (31 - DROPPED_BITS)])
    }
}

impl PixelTally {
    /// Stretches a map of scores from zero up over a mask, in which all but zero is novel.
    pub fn add(&mut self, map: ArrayView2<f32>, mask: ArrayView2<u16>) {
        // The bits of floats that are not negative are in the order of their values.
        azip!((score in &stretched(map, mask.dim()), &id in mask) {
            self.0[(score.abs().to_bits() >> DROPPED_BITS) as usize][usize::from(id != 0)] += 1;
        });
    }

    /// The figures so far. There must have been both kinds of pixel.
    pub fn figures(&self) -> Result<PixelFigures> {
        let counts = self.0.iter().rev().filter(|&&counts| counts != [0; 2]);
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
        tally.add(map.view(), array![[0, 7, 0, 255]].view());
        let (normal, novel) = ([0.0, 1.0, 3.0, 4.0, 0.0, 3.0], [1.0, 4.0]);
        let expected = PixelFigures {
            pixel_auroc: auroc(&normal, &novel),
            pixel_ap: average_precision(&normal, &novel),
        };
        assert_eq!(tally.figures().unwrap(), expected);
    }
}
