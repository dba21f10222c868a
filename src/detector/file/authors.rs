//! Generators that were trained with the GANomaly authors' code (samet-akcay/ganomaly).
//!
//! Its modules are named for their channels, as in `encoder1.main.pyramid-64-128-conv`, where ours
//! are numbered. The tensors have the same layouts.

use super::read_network;
use super::tensors::{Reader, Refusal};
use crate::data::{Format, Size};
use crate::detector::{Method, Network, Settings, Weights};
use crate::models::ganomaly::Architecture;

const REMEDY: &str = "give a netG.pth that scripts/convert_ganomaly.py has converted";

pub fn is_generator(file: &Reader) -> bool {
    file.names().any(|name| name.starts_with("encoder1.main."))
}

/// `pixel_range` is what black and white were in training.
pub fn generator(file: Reader, pixel_range: [f64; 2]) -> Result<Weights, Refusal> {
    if file.names().any(|name| name.contains("extra-layers")) {
        return Err(Refusal("it has extra layers".into(), "train it with --extralayers 0"));
    }
    let shapes = |part: &'static str| {
        let of_part = move |name: &&str| name.starts_with(part) && name.ends_with("weight");
        file.names()
            .filter(of_part)
            .filter_map(|name| <[usize; 4]>::try_from(file.shape(name)?).ok())
    };
    let incomplete = || Refusal("it is not a whole generator".into(), REMEDY);
    let [base_width, channels, ..] =
        shapes("encoder1.main.initial").next().ok_or_else(incomplete)?;
    let [latent, top_width, ..] = shapes("encoder1.main.final").next().ok_or_else(incomplete)?;
    let doublings = shapes("encoder1.main.pyramid").count().min(16);
    if ![1, 3].contains(&channels) {
        return Err(Refusal(format!("it takes {channels} channels"), "train it with --nc 1 or 3"));
    }

    let max_width = top_width.max(Architecture::AUTHORS.max_width);
    let settings = Settings {
        format: Format { size: Size::new(8 << doublings, 8 << doublings), grey: channels == 1 },
        architecture: Architecture { latent, base_width, max_width, pixel_range },
        ..Settings::new(Method::Ganomaly)
    };
    let network = settings.check().and_then(|()| Network::new(&settings, 0));
    let mut network = network.map_err(|error| Refusal::of(&error, REMEDY))?;
    network.has_critic = false;

    let widths: Vec<_> = (0..=doublings).map(|level| base_width << level).collect();
    let modules = modules(channels, &widths, latent);
    let theirs = |ours: &str| {
        let (module, tensor) = ours.rsplit_once('.')?;
        modules.iter().find(|(it, _)| it == module).map(|(_, theirs)| format!("{theirs}.{tensor}"))
    };
    read_network(&file, &mut network.variables, theirs).map_err(|it| Refusal(it.0, REMEDY))?;
    Ok(Weights {
        settings,
        network,
        classes: vec![],
        steps: 0,
        fitted_frames: 0,
        fingerprints: None,
    })
}

/// Our name and theirs for each module of a generator.
fn modules(channels: usize, widths: &[usize], latent: usize) -> Vec<(String, String)> {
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
