//! Shrinks a training step: to fit a device, or to be compared quickly with the CPU executor.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{Network, Settings};
use crate::data::Size;
use crate::device::QUICK_TRIAL_FLOPS;
use crate::graph::{Graph, Precision};
use crate::{Device, Error, Result};

/// Adds to a [`TooLarge`](Error::TooLarge) a batch, or else a size, that does fit.
///
/// The batch changes what is learned, so it is never lowered for the user.
pub(super) fn with_advice(
    error: Error,
    device: &Device,
    settings: &Settings,
    classes: usize,
) -> Error {
    let Error::TooLarge(cause) = error else { return error };
    let fits = |settings: &Settings| -> Result<_> {
        let (step, variables) =
            Network::new(settings, classes)?.training_step(settings, settings.batch)?;
        device.compile(&step.graph, &variables)
    };
    let remedy = match std::iter::successors(smaller(settings), smaller).find(|it| fits(it).is_ok())
    {
        Some(found) if found.format == settings.format => format!("--batch {} fits", found.batch),
        Some(found) => format!("--batch 1 --size {} fits", found.format.size),
        None => "choose a smaller network, or another --device".into(),
    };
    Error::invalid(
        format!("a batch of {} at {} is too large: {cause}", settings.batch, settings.format.size),
        remedy,
    )
}

/// Under `auto`, has a GPU's first training step compared with the CPU executor's on a batch that is
/// small enough to be quick. `step` is the full one.
pub(crate) fn vet_training(
    device: &Device,
    step: &Graph,
    settings: &Settings,
    classes: usize,
) -> Result<()> {
    let pixels = |settings: &Settings| settings.format.shape(settings.batch).pixels() as f64;
    let too_slow = |it: &Settings| step.flops() * pixels(it) / pixels(settings) > QUICK_TRIAL_FLOPS;
    let shrink = |it: &Settings| smaller(it).filter(|_| too_slow(it));
    let quick = std::iter::successors(Some(*settings), shrink).last().expect("there is a first");
    device.vet(step, || {
        let quick = Settings { precision: Precision::F32, ..quick };
        let network = Network::drawn(&quick, classes, &mut ChaCha8Rng::seed_from_u64(0))?;
        network.training_step(&quick, quick.batch).map(|(step, variables)| (step.graph, variables))
    })
}

/// Half the batch or, from a batch of one, half the width and height.
fn smaller(settings: &Settings) -> Option<Settings> {
    let (mut smaller, Size { width, height }) = (*settings, settings.format.size);
    match settings.batch {
        1 => smaller.format.size = Size::new(width / 2, height / 2),
        batch => smaller.batch = batch / 2,
    }
    smaller.check().is_ok().then_some(smaller)
}
