//! Adam and BatchNorm's running statistics.

use ndarray::azip;
use rayon::prelude::*;

use super::{CHUNK, Real};
use crate::graph::{AdamUpdate, RunningMoments};

const DISTINCT: &str = "an update's values are distinct";

pub fn running_moments<T: Real>(update: &RunningMoments, values: &mut [Vec<T>]) {
    let keep = T::of(1.0 - update.momentum);
    for (index, bessel) in [1.0, update.bessel].into_iter().enumerate() {
        let pair = [update.running[index].0, update.batch[index].0];
        let [running, batch] = values.get_disjoint_mut(pair).expect(DISTINCT);
        let take = T::of(update.momentum * bessel);
        azip!((running in running, &batch in &*batch) *running = keep * *running + take * batch);
    }
}

pub fn count_non_finite<T: Real>(gradients: &[&[T]]) -> T {
    let chunks = gradients.par_iter().flat_map(|gradient| gradient.par_chunks(CHUNK));
    let count = |chunk: &[T]| chunk.iter().map(|x| u32::from(!x.is_finite())).sum::<u32>();
    T::of(chunks.map(|chunk| f64::from(count(chunk))).sum())
}

pub fn adam<T: Real>(update: &AdamUpdate, values: &mut [Vec<T>]) {
    if values[update.non_finite.0][0] != T::zero() {
        return;
    }
    let settings = update.settings;
    let (keep, take) = (settings.betas.map(T::of), settings.betas.map(|beta| T::of(1.0 - beta)));
    let corrections = &mut values[update.corrections.0];
    for index in 0..2 {
        corrections[index] = keep[index] * corrections[index] + take[index];
    }
    let step = T::of(settings.learning_rate) / corrections[0];
    let (unbias, epsilon) = (corrections[1].sqrt().recip(), T::of(settings.epsilon));

    for (slot, gradient) in update.slots.iter().zip(&update.gradients) {
        let indices = [slot.parameter, slot.mean, slot.square, *gradient].map(|value| value.0);
        let tensors = values.get_disjoint_mut(indices).expect(DISTINCT);
        let chunks: (_, _, _, _) = tensors.map(|tensor| tensor.par_chunks_mut(CHUNK)).into();
        chunks.into_par_iter().for_each(|(parameter, mean, square, gradient)| {
            // Local copies stay in registers, so the loop vectorises.
            let (keep, take, step, unbias, epsilon) = (keep, take, step, unbias, epsilon);
            azip!((parameter in parameter, mean in mean, square in square, &dx in &*gradient) {
                *mean = keep[0] * *mean + take[0] * dx;
                *square = keep[1] * *square + take[1] * dx * dx;
                *parameter -= step * *mean / (square.sqrt() * unbias + epsilon);
            });
        });
    }
}
