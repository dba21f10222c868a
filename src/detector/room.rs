//! Finds a training step that a device can hold.

use super::{Network, Settings};
use crate::data::Size;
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
    let smaller = |settings: &Settings| {
        let (mut smaller, Size { width, height }) = (*settings, settings.format.size);
        match settings.batch {
            1 => smaller.format.size = Size::new(width / 2, height / 2),
            batch => smaller.batch = batch / 2,
        }
        smaller.check().is_ok().then_some(smaller)
    };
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
