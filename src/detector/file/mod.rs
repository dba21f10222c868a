//! The model file: safetensors, with the settings as JSON in its metadata.
//!
//! docs/model-format.md describes it.

mod authors;
mod checkpoint;
mod pretrained;
mod stages;
mod tensors;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

pub(super) use checkpoint::{read_checkpoint, write_checkpoint};
use ndarray::Array1;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use stages::{
    read_later_stages, read_network, read_norms, write_later_stages, write_network, write_norms,
};
use tensors::{KEY, Reader, Refusal, Writer, damaged};

use super::{Detector, Network, Provenance, Settings, Stages, Weights};
use crate::data::{Depth, Framing, Output};
use crate::stats::Colours;
use crate::{Error, Result};

/// The version of the model format that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;

const MAX_BYTES: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    settings: Settings,
    provenance: Provenance,
}

fn foreign(cause: impl Into<String>) -> Refusal {
    Refusal(cause.into(), "give a whole file that `oddroad train` wrote")
}

impl Detector {
    /// Writes the model file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut file = Writer::default();
        write_network(&mut file, &self.stages.network.variables);
        write_later_stages(&mut file, &self.stages);
        write_norms(&mut file, &self.norms);
        file.put_json("framing", self.framing());
        file.put("fingerprints", &Array1::from_iter(self.fingerprints.iter().copied()));

        let header = Header {
            format_version: FORMAT_VERSION,
            settings: self.settings,
            provenance: self.provenance.clone(),
        };
        let header = serde_json::to_string(&header).expect("the header is plain data");
        Output::save(path.as_ref(), &file.finish(header)).map(|()| self.note_folders())
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let mut detector = read_file(path.as_ref(), parse)?;
        detector.recall_folders(path.as_ref());
        Ok(detector)
    }
}

impl Weights {
    /// Reads the network of a model file, the published `model.safetensors` of a pretrained method,
    /// or a GANomaly generator that `scripts/convert_ganomaly.py` has converted.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_file(path.as_ref(), parse_weights)
    }

    /// The same from a file's bytes, which are called `path` in an error.
    pub(super) fn from_bytes(bytes: &[u8], path: &Path) -> Result<Self> {
        parse_weights(bytes).map_err(|refusal| refusal.at(path))
    }
}

fn parse_weights(bytes: &[u8]) -> Result<Weights, Refusal> {
    let (metadata, file) = (metadata(bytes)?, Reader::unchecked(bytes)?);
    if metadata.contains_key(KEY) {
        return parse(bytes).map(|detector| (&detector).into());
    }
    if !authors::is_generator(&file) {
        return pretrained::network(&file);
    }
    let number =
        |key: &str| metadata.get(key).map_or(Ok(0.5), |it| it.parse::<f64>().map_err(damaged));
    let (mean, deviation) = (number("mean")?, number("std")?);
    authors::generator(file, [0.0, 1.0].map(|pixel| (pixel - mean) / deviation))
}

fn read_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, Refusal>) -> Result<T> {
    let refuse = |refusal: Refusal| refusal.at(path);
    if path.is_dir() {
        return Err(refuse(Refusal("it is a folder".into(), "give the model before the frames")));
    }
    let found = fs::metadata(path).map_err(Error::io("read", path))?;
    if found.len() > MAX_BYTES {
        return Err(refuse(foreign(format!("it is over {} GiB", MAX_BYTES >> 30))));
    }
    if !found.is_file() {
        return Err(refuse(foreign("it is a pipe or a device")));
    }
    crate::memory::require(2 * found.len(), "it")
        .map_err(|error| refuse(Refusal::of(&error, "free some memory")))?;
    parse(&fs::read(path).map_err(Error::io("read", path))?).map_err(refuse)
}

fn metadata(bytes: &[u8]) -> Result<HashMap<String, String>, Refusal> {
    // A zip archive, or a pickle.
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x80\x02\x8a\x0a") {
        let remedy = "convert a GANomaly generator with scripts/convert_ganomaly.py";
        return Err(Refusal("it is a PyTorch checkpoint, not safetensors".into(), remedy));
    }
    let (_, header) = SafeTensors::read_metadata(bytes)
        .map_err(|error| foreign(format!("it is cut short, or is not a model ({error})")))?;
    Ok(header.metadata().clone().unwrap_or_default())
}

fn parse(bytes: &[u8]) -> Result<Detector, Refusal> {
    let header = header_text(bytes)?;
    let file = Reader::new(bytes, &header)?;
    let Header { format_version, settings, provenance } =
        serde_json::from_str(&header).map_err(damaged)?;
    let network = settings.check().and_then(|()| Network::new(&settings, provenance.classes.len()));
    let mut stages = Stages::new(network.map_err(|_| damaged("its settings are out of range"))?);
    read_network(&file, &mut stages.network.variables, |name| Some(name.into()))?;
    stages.network.has_critic = file.rows("calibration.discriminator").is_some();
    read_later_stages(&file, &settings, &mut stages)?;

    let norms = read_norms(&file, &settings, &stages)?;
    let fingerprints = file.list("fingerprints")?.into_iter().collect();
    stages.network.framing = match format_version {
        1 => framing_of_format_1(&norms.colours),
        _ => Some(file.json("framing")?)
            .filter(Framing::is_valid)
            .ok_or_else(|| damaged("its framing is out of range"))?,
    };
    Ok(Detector { settings, provenance, stages, norms, fingerprints, folders: Vec::new() })
}

/// Format 1 took every 16-bit frame to use its whole range. Known frames that were bright cannot have
/// had 14 bits or fewer, so such a model can refuse those. A darker model goes on taking any frame.
fn framing_of_format_1(colours: &Colours) -> Framing {
    let is_bright = colours.mean.iter().any(|&level| level > 64.0);
    if is_bright { Framing::default().with_depth(Depth::Bytes) } else { Framing::default() }
}

/// The header of a model in a format that this version reads.
fn header_text(bytes: &[u8]) -> Result<String, Refusal> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }

    let text = metadata(bytes)?.remove(KEY);
    let text = text.ok_or_else(|| foreign("it holds tensors, but no oddroad settings"))?;
    let Versioned { format_version } = serde_json::from_str(&text).map_err(damaged)?;
    if format_version > FORMAT_VERSION {
        let cause =
            format!("it has format {format_version}, and this version reads {FORMAT_VERSION}");
        return Err(Refusal(cause, "upgrade oddroad"));
    }
    Ok(text)
}
