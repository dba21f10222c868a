//! A heat map over its frame.

use image::RgbImage;
use ndarray::ArrayView2;

use crate::stats::stretched;

/// How much of a pixel the colour covers, at the cold end and at the hot.
const COVER: [f32; 2] = [0.3, 0.75];

/// `picture` under a map that spans it, in the inferno colours: black up to `coldest`, through
/// purple and orange, to yellow from `hottest`. A map of the picture's own size may have NaN,
/// which leaves a pixel as it is.
pub fn heat_map(
    picture: &RgbImage,
    map: ArrayView2<f32>,
    [coldest, hottest]: [f32; 2],
) -> RgbImage {
    let colours: [_; 256] =
        std::array::from_fn(|level| colorous::INFERNO.eval_rational(level, 256).as_array());
    let heats = stretched(map, (picture.height() as usize, picture.width() as usize));
    let mut covered = picture.clone();
    for (pixel, value) in covered.pixels_mut().zip(heats).filter(|(_, value)| !value.is_nan()) {
        let heat = ((value - coldest) / (hottest - coldest)).clamp(0.0, 1.0);
        let (colour, cover) =
            (colours[(255.0 * heat) as usize], COVER[0] + heat * (COVER[1] - COVER[0]));
        pixel.0 = [0, 1, 2]
            .map(|it| (f32::from(pixel[it]) * (1.0 - cover) + f32::from(colour[it]) * cover) as u8);
    }
    covered
}
