//! Generators that were trained with the GANomaly authors' code (samet-akcay/ganomaly).
//!
//! Its modules are named for their channels, as in `encoder1.main.pyramid-64-128-conv`, where ours
//! are numbered. The tensors have the same layouts.

use std::collections::BTreeMap;

use crate::data::{Format, Size};
use crate::models::ganomaly::Architecture;
use crate::pipeline::WeightsFile;
use crate::{Error, Result};

const REMEDY: &str = "give a netG.pth that scripts/convert_ganomaly.py has converted";

/// A generator's sizes, the frames that it takes, and its name for each of our layers.
pub fn generator(file: &WeightsFile) -> Result<(Architecture, Format, BTreeMap<String, String>)> {
    if file.shapes.keys().any(|name| name.contains("extra-layers")) {
        return Err(Error::invalid(
            "it has extra layers",
            "train it in the authors' code with extralayers 0",
        ));
    }
    let shapes = |part: &'static str| {
        let weights =
            file.shapes.iter().filter(move |it| it.0.starts_with(part) && it.0.ends_with("weight"));
        weights.filter_map(|(_, shape)| <[usize; 4]>::try_from(&shape[..]).ok())
    };
    let incomplete = || Error::invalid("it is not a whole generator", REMEDY);
    let [base_width, channels, ..] =
        shapes("encoder1.main.initial").next().ok_or_else(incomplete)?;
    let [latent, top_width, ..] = shapes("encoder1.main.final").next().ok_or_else(incomplete)?;
    let doublings = shapes("encoder1.main.pyramid").count().min(16);
    if ![1, 3].contains(&channels) {
        return Err(Error::invalid(format!("it takes {channels} channels"), "train it on 1 or 3"));
    }

    // The converter notes how pixels were normalised in training.
    let number = |key: &str| {
        file.metadata.get(key).map_or(Ok(0.5), |it| it.parse::<f64>().map_err(|_| incomplete()))
    };
    let (mean, deviation) = (number("mean")?, number("std")?);
    let pixel_range = [0.0, 1.0].map(|pixel| (pixel - mean) / deviation);
    let max_width = top_width.max(Architecture::AUTHORS.max_width);
    let format = Format { size: Size::new(8 << doublings, 8 << doublings), grey: channels == 1 };
    let widths: Vec<_> = (0..=doublings).map(|level| base_width << level).collect();
    Ok((
        Architecture { latent, base_width, max_width, pixel_range },
        format,
        modules(channels, &widths, latent),
    ))
}

/// Our name and theirs for each module of a generator.
fn modules(channels: usize, widths: &[usize], latent: usize) -> BTreeMap<String, String> {
    let (levels, base, top) = (widths.len(), widths[0], widths[widths.len() - 1]);
    let mut encoder = vec![
        (0, format!("initial-conv-{channels}-{base}")),
        (3 * levels - 1, format!("final-{top}-1-conv")),
    ];
    let mut decoder = vec![
        (0, format!("initial-{latent}-{top}-convt")),
        (1, format!("initial-{top}-batchnorm")),
        (3 * levels, format!("final-{base}-{channels}-convt")),
    ];
    for level in 1..levels {
        let (narrow, wide) = (widths[level - 1], widths[level]);
        encoder.push((3 * level - 1, format!("pyramid-{narrow}-{wide}-conv")));
        encoder.push((3 * level, format!("pyramid-{wide}-batchnorm")));
        decoder.push((3 * (levels - level), format!("pyramid-{wide}-{narrow}-convt")));
        decoder.push((3 * (levels - level) + 1, format!("pyramid-{narrow}-batchnorm")));
    }
    let networks = [
        ("first", "encoder1", &encoder),
        ("decoder", "decoder", &decoder),
        ("second", "encoder2", &encoder),
    ];
    let named = networks.into_iter().flat_map(|(ours, theirs, modules)| {
        modules.iter().map(move |(number, name)| {
            (format!("{ours}.{number}"), format!("{theirs}.main.{name}"))
        })
    });
    named.collect()
}
