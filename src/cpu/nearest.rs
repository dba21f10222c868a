//! The distance to the nearest neighbours.

use rayon::prelude::*;

use super::Real;

pub fn mean_distance<T: Real>(neighbours: usize, squares: &[T], means: &mut [T]) {
    let frames = squares.par_chunks(squares.len() / means.len()).zip(means);
    frames.for_each(|(squares, mean)| {
        let mut ascending = Vec::with_capacity(neighbours + 1);
        for &square in squares {
            if ascending.len() < neighbours || square < ascending[neighbours - 1] {
                ascending.insert(ascending.partition_point(|&other| other <= square), square);
                ascending.truncate(neighbours);
            }
        }
        let sum: f64 = ascending.iter().map(|square| square.wide().sqrt()).sum();
        *mean = T::of(sum / neighbours as f64);
    });
}
