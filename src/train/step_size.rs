//! Shrinks a training step: to fit a device, or to be compared quickly with the CPU executor.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::data::Size;
use crate::detector::{Network, NetworkSettings};
use crate::device::QUICK_TRIAL_FLOPS;
use crate::graph::{Graph, Precision};
use crate::{Device, Error, Result};

/// Adds to a [`TooLarge`](Error::TooLarge) a batch, or else a size, that does fit.
///
/// The batch changes what is learned, so it is never lowered for the user.
pub(super) fn with_advice(
    error: Error,
    device: &Device,
    settings: &NetworkSettings,
    classes: &[String],
) -> Error {
    let Error::TooLarge(cause) = error else { return error };
    let fits = |settings: &NetworkSettings| -> Result<_> {
        let (step, variables) =
            Network::declare(settings, classes.into())?.training_step(batch(settings))?;
        device.compile(&step.graph, &variables)
    };
    let remedy = match std::iter::successors(smaller(settings), smaller).find(|it| fits(it).is_ok())
    {
        Some(found) if found.format == settings.format => {
            format!("a batch of {} fits", batch(&found))
        }
        Some(found) => format!("a batch of 1 at the size {} fits", found.format.size),
        None => "choose a smaller network, or another device".into(),
    };
    let problem =
        format!("a batch of {} at {} is too large: {cause}", batch(settings), settings.format.size);
    Error::invalid(problem, remedy)
}

/// Under `auto`, has a GPU's first training step compared with the CPU executor's on a batch that is
/// small enough to be quick. `step` is the full one.
pub(crate) fn vet_training(
    device: &Device,
    step: &Graph,
    settings: &NetworkSettings,
    classes: &[String],
) -> Result<()> {
    let pixels =
        |settings: &NetworkSettings| settings.format.shape(batch(settings)).pixels() as f64;
    let too_slow =
        |it: &NetworkSettings| step.flops() * pixels(it) / pixels(settings) > QUICK_TRIAL_FLOPS;
    let shrink = |it: &NetworkSettings| smaller(it).filter(|_| too_slow(it));
    let quick =
        std::iter::successors(Some(settings.clone()), shrink).last().expect("there is a first");
    device.vet(step, || {
        let quick = quick.clone().with_schedule(|it| it.precision = Precision::F32);
        let network =
            Network::initialized(&quick, classes.into(), &mut ChaCha8Rng::seed_from_u64(0))?;
        network.training_step(batch(&quick)).map(|(step, variables)| (step.graph, variables))
    })
}

fn batch(settings: &NetworkSettings) -> usize {
    settings.schedule.map_or(1, |schedule| schedule.batch)
}

/// Half the batch or, from a batch of one, half the width and height.
fn smaller(settings: &NetworkSettings) -> Option<NetworkSettings> {
    let (mut smaller, Size { width, height }) = (settings.clone(), settings.format.size);
    match batch(settings) {
        1 => smaller.format.size = Size::new(width / 2, height / 2),
        batch => smaller = smaller.with_schedule(|it| it.batch = batch / 2),
    }
    smaller.check().is_ok().then_some(smaller)
}
