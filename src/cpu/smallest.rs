//! Keeps the smallest values of each row in order, with their indices.

use rayon::prelude::*;

use super::Real;

/// Candidates are passed over this many at a time, in a loop that vectorises.
const RUN: usize = 32;

pub fn search<T: Real>(
    (first, kept): (usize, usize),
    candidates: &[T],
    [values, indices]: [&mut [T]; 2],
) {
    let candidates = candidates.par_chunks(candidates.len() / (values.len() / kept));
    let rows = (candidates, values.par_chunks_mut(kept), indices.par_chunks_mut(kept));
    rows.into_par_iter().for_each(|(candidates, values, indices)| {
        for (start, run) in (first..).step_by(RUN).zip(candidates.chunks(RUN)) {
            let worst = values[kept - 1];
            if run.iter().fold(true, |none, &candidate| none & (candidate >= worst)) {
                continue;
            }
            for (index, &candidate) in (start..).zip(run) {
                // A NaN goes first, so that it shows in whatever follows.
                let candidate = if candidate.is_nan() { T::neg_infinity() } else { candidate };
                if candidate < values[kept - 1] {
                    let at = values.partition_point(|&other| other <= candidate);
                    for (list, new) in [(&mut *values, candidate), (indices, T::of(index as f64))] {
                        list[at..].rotate_right(1);
                        list[at] = new;
                    }
                }
            }
        }
    });
}
