//! BatchNorm (Ioffe and Szegedy 2015): `y = scale * (x - mean) / sqrt(variance + epsilon) + shift`.

use ndarray::azip;

use super::Real;
use super::channels::{self, channel_sums, for_each_pixel};
use super::norm::Norm;
use super::pointwise::Epilogue;

/// Each channel's mean, and then each one's biased variance.
pub fn moments<T: Real>(x: &[T], moments: &mut [T]) {
    let (mean, variance) = moments.split_at_mut(moments.len() / 2);
    let pixels = T::of((x.len() / mean.len()) as f64);
    channels::sum(x, mean);
    mean.iter_mut().for_each(|sum| *sum /= pixels);
    channel_sums(x.len(), variance, |at, sums| {
        azip!((sum in sums, &x in &x[at], &mean in &*mean) *sum += (x - mean) * (x - mean));
    });
    variance.iter_mut().for_each(|sum| *sum /= pixels);
}

impl<T: Real> Norm<'_, T> {
    pub fn apply(&self, x: &[T], [scale, shift]: [&[T]; 2], y: &mut [T], epilogue: &Epilogue<T>) {
        let gain = self.over_deviation(scale);
        for_each_pixel(y, gain.len(), epilogue, |at, y| {
            azip!((y in y, &x in &x[at], &mean in self.mean, &gain in &gain, &shift in shift) {
                *y = (x - mean) * gain + shift;
            });
        });
    }

    pub fn sums(&self, dy: &[T], x: &[T], dscale: &mut [T], dshift: &mut [T]) {
        channels::sum(dy, dshift);
        channel_sums(dy.len(), dscale, |at, sums| {
            azip!((sum in sums, &dy in &dy[at.clone()], &x in &x[at], &mean in self.mean) {
                *sum += dy * (x - mean);
            });
        });
        dscale.copy_from_slice(&self.over_deviation(dscale));
    }

    /// `dx = scale / deviation * (dy - (dshift + normalised x * dscale) / pixels)`
    pub fn gradient(
        &self,
        [dy, x, scale]: [&[T]; 3],
        sums: [&[T]; 2],
        dx: &mut [T],
        epilogue: &Epilogue<T>,
    ) {
        let share = T::of(scale.len() as f64 / x.len() as f64);
        let (gain, slope) = (self.over_deviation(scale), self.over_deviation(sums[0]));
        for_each_pixel(dx, gain.len(), epilogue, |at, dx| {
            let x = &x[at.clone()];
            azip!((dx in &mut *dx, &x in x, &mean in self.mean, &slope in &slope, &sum in sums[1]) {
                *dx = (sum + (x - mean) * slope) * share;
            });
            azip!((dx in dx, &dy in &dy[at], &gain in &gain) *dx = gain * (dy - *dx));
        });
    }
}
