//! Finds the frames that show the same scene, whatever their names.
//!
//! Frames are compared by their thumbnails, at equal brightness and contrast. Each frame joins the
//! nearest scene whose first frame lies within a radius, or else starts a new one. So a slow drive
//! becomes many scenes, where linking every near pair would make it one.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::stats::sketch;

/// The length of a thumbnail's sketch, which keeps distances to about 6%.
pub const SKETCH: usize = 128;
/// The radius as a share of the usual distance between two frames. Copies that are cropped by 3% a
/// side lie within it, and hardly any two frames from different rides of BDD100K do.
const RADIUS_SHARE: f32 = 0.35;
/// The least radius, and the least for a continuous drive. A short drive varies so little that the
/// share alone would find dozens of scenes in it.
const LEAST_RADIUS: f32 = 0.01;
const LEAST_RADIUS_OF_DRIVE: f32 = 0.3;
/// In a continuous drive, nine in ten frames lie within this share of that distance from the next.
const CONTINUOUS_SHARE: f32 = 0.6;
/// The frames that are compared at once, and the most recent scenes that they are compared with.
const BLOCK: usize = 512;
const RECENT_SCENES: usize = 1 << 17;

/// A thumbnail's bytes as a short vector of unit length.
pub fn signature(thumbnail: &[u8]) -> Vec<f32> {
    let mean = thumbnail.iter().map(|&it| f32::from(it)).sum::<f32>() / thumbnail.len() as f32;
    let mut signature =
        sketch(&Vec::from_iter(thumbnail.iter().map(|&it| f32::from(it) - mean)), SKETCH);
    // This gives all flat frames one direction.
    signature[0] += 1e-3;
    let length = signature.iter().map(|it| it * it).sum::<f32>().sqrt();
    signature.iter().map(|it| it / length).collect()
}

/// The scene of each frame, from a [`signature`] a row. Scenes are numbered as they first appear.
pub fn scenes_of(signatures: ArrayView2<f32>) -> Vec<usize> {
    let least_cosine = 1.0 - radius(signatures).powi(2) / 2.0;
    let (mut firsts, mut scenes) = (Array2::zeros((0, SKETCH)), Vec::new());
    for block in signatures.axis_chunks_iter(Axis(0), BLOCK) {
        let (oldest, before) = (firsts.nrows().saturating_sub(RECENT_SCENES), firsts.nrows());
        let nearest = nearest_rows(block, firsts.slice(s![oldest.., ..]));
        for (frame, (cosine, row)) in block.rows().into_iter().zip(nearest) {
            let newer =
                (before..firsts.nrows()).map(|scene| (firsts.row(scene).dot(&frame), scene));
            let (cosine, scene) = newer.fold((cosine, oldest + row), nearer);
            scenes.push(if cosine >= least_cosine { scene } else { firsts.nrows() });
            if cosine < least_cosine {
                firsts.push_row(frame).expect("the lengths are equal");
            }
        }
    }
    scenes
}

/// For each frame, the highest cosine with a row of `others`, and that row.
fn nearest_rows(frames: ArrayView2<f32>, others: ArrayView2<f32>) -> Vec<(f32, usize)> {
    let none = || vec![(f32::MIN, 0); frames.nrows()];
    let in_chunk = |start: usize| {
        let cosines =
            frames.dot(&others.slice(s![start..others.nrows().min(start + BLOCK), ..]).t());
        let best =
            |row: ArrayView1<f32>| row.iter().copied().zip(start..).fold((f32::MIN, 0), nearer);
        cosines.rows().into_iter().map(best).collect::<Vec<_>>()
    };
    let chunks = (0..others.nrows()).into_par_iter().step_by(BLOCK).map(in_chunk);
    chunks.reduce(none, |a, b| a.into_iter().zip(b).map(|(a, b)| nearer(a, b)).collect())
}

fn nearer(one: (f32, usize), other: (f32, usize)) -> (f32, usize) {
    if other.0 > one.0 { other } else { one }
}

fn radius(signatures: ArrayView2<f32>) -> f32 {
    let (count, mut random) = (signatures.nrows(), ChaCha8Rng::seed_from_u64(0));
    if count < 2 {
        return LEAST_RADIUS;
    }
    let distance = |[a, b]: [usize; 2]| {
        (2.0 - 2.0 * signatures.row(a).dot(&signatures.row(b))).max(0.0).sqrt()
    };
    let mut pairs = Array1::from_shape_simple_fn(2000, || {
        distance([(); 2].map(|()| random.random_range(0..count)))
    })
    .to_vec();
    // In a set with two conditions, the median would be the distance between the conditions.
    let lower_quartile = pairs.len() / 4;
    let usual = *pairs.select_nth_unstable_by(lower_quartile, f32::total_cmp).1;
    let near_next =
        (1..count).filter(|&it| distance([it - 1, it]) <= CONTINUOUS_SHARE * usual).count();
    let least =
        if 10 * near_next >= 9 * (count - 1) { LEAST_RADIUS_OF_DRIVE } else { LEAST_RADIUS };
    least.max(RADIUS_SHARE * usual)
}
