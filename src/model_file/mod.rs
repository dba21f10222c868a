//! The model file: safetensors, with the settings as JSON in its metadata. Also weights from elsewhere.
//!
//! docs/model-format.md describes the format.

#[cfg(feature = "download")]
mod download;
mod folders;
mod format_1;
mod header;
mod hub;
mod networks;
mod tensors;
mod texts;
mod variables;
mod weights;

use std::fs;
use std::path::Path;

use header::Header;
pub(crate) use hub::Download;
use ndarray::{Ix1, Ix2, aview1, aview2};
pub(crate) use tensors::{Reader, Writer, damaged};
pub(crate) use texts::embed_texts;
pub(crate) use variables::{read_variables, write_variables};
pub use weights::Weights;

use crate::data::{Framing, Output};
use crate::detector::Record;
use crate::stats::Colours;
use crate::{Detector, Error, Registry, Result};

/// The version of the model format that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;

const MAX_BYTES: u64 = 4 << 30;

impl Detector {
    /// Writes the model file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (mut file, Record { scenes, colours, .. }) = (Writer::default(), &self.record);
        for (index, network) in self.networks.iter().enumerate() {
            networks::write(
                &mut file,
                &networks::prefix(index, network.settings.method.name()),
                network,
            );
        }
        file.put_json("framing", self.framing());
        file.put("scenes", &aview1(scenes));
        file.put("colours.mean", &aview1(&colours.mean));
        file.put("colours.covariance", &aview2(&colours.covariance));
        let header = serde_json::to_string(&Header::of(self)).expect("the header is plain data");
        Output::save(path.as_ref(), &file.finish(header)).map(|()| folders::note(self))
    }

    /// Reads a model file whose methods and scorers are built in.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Registry::default())
    }

    /// Reads a model file that may name methods and scorers of your own.
    pub fn load_with(path: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        let detector = read_file(path.as_ref(), |bytes| parse(bytes, registry))?;
        Ok(Self { folders: folders::recall(&detector, path.as_ref()), ..detector })
    }
}

fn parse(bytes: &[u8], registry: &Registry) -> Result<Detector> {
    let text = Reader::header(bytes)?
        .ok_or_else(|| foreign("it holds tensors, but no oddroad settings"))?;
    let version = header::version(&text)?;
    let mut file = Reader::new(bytes, &text)?;
    let (mean, covariance) = (
        file.get::<f32, Ix1>("colours.mean", &[3])?,
        file.get::<f32, Ix2>("colours.covariance", &[3, 3])?,
    );
    let colours = Colours {
        mean: [0, 1, 2].map(|channel| mean[channel]),
        covariance: [0, 1, 2].map(|row| [0, 1, 2].map(|column| covariance[[row, column]])),
    };
    let Header { seed, false_alarm_rate, provenance, drives, networks: headers, .. } = match version
    {
        1 => format_1::migrate(&text, &mut file, &colours)?,
        _ => serde_json::from_str(&text).map_err(damaged)?,
    };

    let framing = Some(file.json("framing")?).filter(Framing::is_valid);
    let (framing, scenes) =
        (framing.ok_or_else(|| damaged("its framing is out of range"))?, file.list("scenes")?);
    let mut networks = Vec::new();
    for (index, header) in headers.iter().enumerate() {
        let network = header.declare(registry)?;
        let prefix = networks::prefix(index, &header.method);
        networks.push(networks::read(
            &file,
            &prefix,
            header,
            crate::Network { framing: framing.clone(), ..network },
        )?);
    }
    let settings = crate::Settings {
        networks: networks.iter().map(|it| it.settings.clone()).collect(),
        seed,
        false_alarm_rate,
    };
    settings.check().map_err(|_| damaged("its settings are out of range"))?;
    let record = Record { format_version: version, seed, provenance, scenes, colours, drives };
    Detector::new(networks, record, false_alarm_rate)
        .map_err(|_| damaged("it has too few calibration scores"))
}

fn foreign(cause: impl Into<String>) -> Error {
    Error::invalid(cause, "give a whole model file that oddroad wrote")
}

/// Reads a file of a sane size, and names it in any refusal.
fn read_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let found = fs::metadata(path).map_err(Error::io("read", path))?;
    let read = || {
        if found.is_dir() {
            return Err(Error::invalid("it is a folder", "give the model before the frames"));
        } else if found.len() > MAX_BYTES {
            return Err(foreign(format!("it is over {} GiB", MAX_BYTES >> 30)));
        } else if !found.is_file() {
            return Err(foreign("it is a pipe or a device"));
        }
        crate::memory::require(2 * found.len(), "it")
            .map_err(|it| Error::invalid(it.first_line(), "free some memory"))?;
        parse(&fs::read(path).map_err(Error::io("read", path))?)
    };
    read().map_err(|error| in_model(path, error))
}

fn in_model(path: &Path, error: Error) -> Error {
    let (cause, remedy) = match error {
        Error::Io { .. } => return error,
        Error::Invalid { problem, remedy } => (problem, remedy),
        other => (other.first_line(), "give a whole file with settings that oddroad takes".into()),
    };
    Error::Model { path: path.to_owned(), cause, remedy }
}
