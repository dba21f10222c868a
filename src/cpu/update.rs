//! Adam and BatchNorm's running statistics.

use ndarray::azip;
use rayon::prelude::*;

use super::{CHUNK, Real};
use crate::graph::{AdamUpdate, LossScale, RunningMoments};

const DISTINCT: &str = "an update's values are distinct";

pub fn running_moments<T: Real>(update: &RunningMoments, values: &mut [Vec<T>]) {
    let keep = T::of(1.0 - update.momentum);
    for (index, take) in update.takes().map(T::of).into_iter().enumerate() {
        let pair = [update.running[index].0, update.batch.0];
        let [running, batch] = values.get_disjoint_mut(pair).expect(DISTINCT);
        let batch = &batch[index * running.len()..][..running.len()];
        azip!((running in running, &batch in batch) *running = keep * *running + take * batch);
    }
}

pub fn count_non_finite<T: Real>(gradients: &[&[T]]) -> T {
    let chunks = gradients.par_iter().flat_map(|gradient| gradient.par_chunks(CHUNK));
    let count = |chunk: &[T]| chunk.iter().map(|x| u32::from(!x.is_finite())).sum::<u32>();
    T::of(chunks.map(|chunk| f64::from(count(chunk))).sum())
}

pub fn adam<T: Real>(update: &AdamUpdate, values: &mut [Vec<T>]) {
    let (finite, scale) = (values[update.non_finite.0][0] == T::zero(), values[update.scale.0][0]);
    if update.adapts_scale {
        let [state, scale] =
            values.get_disjoint_mut([update.corrections.0, update.scale.0]).expect(DISTINCT);
        adapt_scale(finite, &mut scale[0], &mut state[2]);
    }
    if !finite {
        return;
    }
    let settings = update.settings;
    let (keep, take) = (settings.betas.map(T::of), settings.betas.map(|beta| T::of(1.0 - beta)));
    let corrections = &mut values[update.corrections.0];
    for index in 0..2 {
        corrections[index] = keep[index] * corrections[index] + take[index];
    }
    corrections[3] = scale;
    let step = T::of(settings.learning_rate) / corrections[0];
    let (unbias, epsilon) = (corrections[1].sqrt().recip(), T::of(settings.epsilon));

    for (slot, gradient) in update.slots.iter().zip(&update.gradients) {
        let indices = [slot.parameter, slot.mean, slot.square, *gradient].map(|value| value.0);
        let tensors = values.get_disjoint_mut(indices).expect(DISTINCT);
        let chunks: (_, _, _, _) = tensors.map(|tensor| tensor.par_chunks_mut(CHUNK)).into();
        chunks.into_par_iter().for_each(|(parameter, mean, square, gradient)| {
            // Local copies stay in registers, so the loop vectorises.
            let (keep, take, step, unbias, epsilon) = (keep, take, step, unbias, epsilon);
            let unscale = scale.recip();
            azip!((parameter in parameter, mean in mean, square in square, &dx in &*gradient) {
                let dx = dx * unscale;
                *mean = keep[0] * *mean + take[0] * dx;
                *square = keep[1] * *square + take[1] * dx * dx;
                *parameter -= step * *mean / (square.sqrt() * unbias + epsilon);
            });
        });
    }
}

fn adapt_scale<T: Real>(finite: bool, scale: &mut T, good_steps: &mut T) {
    *good_steps += T::one();
    if !finite || *good_steps >= T::of(LossScale::PATIENCE) {
        let [least, most] = LossScale::RANGE;
        *scale = T::of((scale.wide() * if finite { 2.0 } else { 0.5 }).clamp(least, most));
        *good_steps = T::zero();
    }
}
