//! The model file: safetensors, with the settings as JSON in its metadata.
//!
//! docs/model-format.md describes it.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use ndarray::{ArrayView4, Axis};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{Detector, Provenance, Settings};
use crate::data::Output;
use crate::graph::{Role, Variable, Variables};
use crate::models::ganomaly::Scorer;
use crate::stats::Calibration;
use crate::{Error, Result};

/// The version of the model format that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The one key in the file's metadata. With several, their order would vary from run to run.
const KEY: &str = "oddroad";
const MAX_BYTES: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    settings: Settings,
    provenance: Provenance,
    checksum: u32,
}

/// Why a file was refused, and what to do.
struct Refusal(String, &'static str);

fn damaged(cause: impl std::fmt::Display) -> Refusal {
    Refusal(format!("it is damaged ({cause})"), "copy it again, or train a new one")
}

fn foreign(cause: impl Into<String>) -> Refusal {
    Refusal(cause.into(), "give a whole file that `oddroad train` wrote")
}

impl Detector {
    /// Writes the model file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = |values: &mut dyn Iterator<Item = &f32>| -> Vec<u8> {
            values.flat_map(|value| value.to_le_bytes()).collect()
        };
        let mut tensors = BTreeMap::new();
        for variable in self.variables.all() {
            let stored = self.variables[variable].view().permuted_axes(TO_PYTORCH);
            let entry = (stored_shape(&self.variables, variable), bytes(&mut stored.iter()));
            tensors.insert(self.variables.name(variable).to_owned(), entry);
        }
        for (&scorer, calibration) in &self.calibrations {
            let scores = calibration.scores();
            tensors
                .insert(calibration_name(scorer), (vec![scores.len()], bytes(&mut scores.iter())));
        }

        let header = Header {
            format_version: FORMAT_VERSION,
            settings: self.settings,
            provenance: self.provenance.clone(),
            checksum: checksum(tensors.values().map(|(_, bytes)| &bytes[..])),
        };
        let header = serde_json::to_string(&header).expect("the header is plain data");
        let views = tensors.iter().map(|(name, (shape, bytes))| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytes).expect("the shape is theirs"))
        });
        let file = safetensors::serialize(views, Some(HashMap::from([(KEY.into(), header)])));
        Output::save(path.as_ref(), &file.expect("the header is small"))
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let refuse = |Refusal(cause, remedy)| Error::Model { path: path.to_owned(), cause, remedy };
        if fs::metadata(path).map_err(Error::io("read", path))?.len() > MAX_BYTES {
            return Err(refuse(foreign(format!("it is over {} GiB", MAX_BYTES >> 30))));
        }
        parse(&fs::read(path).map_err(Error::io("read", path))?).map_err(refuse)
    }
}

fn parse(bytes: &[u8]) -> Result<Detector, Refusal> {
    let Header { settings, provenance, checksum: expected, .. } = parse_header(bytes)?;
    let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let tensors: BTreeMap<_, _> = file.iter().collect();
    if checksum(tensors.values().map(TensorView::data)) != expected {
        return Err(damaged("its tensors do not match their checksum"));
    }
    let floats = |name: &str| {
        let tensor = tensors.get(name).filter(|tensor| tensor.dtype() == Dtype::F32);
        let tensor = tensor.ok_or_else(|| damaged(format!("it has no f32 tensor {name}")))?;
        let words = tensor.data().as_chunks().0.iter();
        Ok((tensor.shape(), words.map(|&word| f32::from_le_bytes(word)).collect::<Vec<_>>()))
    };

    settings.check().map_err(|_| damaged("its settings are out of range"))?;
    let (model, mut variables) = settings.declare();
    for variable in variables.all() {
        let (shape, values) = floats(variables.name(variable))?;
        if shape != stored_shape(&variables, variable) {
            return Err(damaged(format!("{} is {shape:?}", variables.name(variable))));
        }
        let mut target = variables.values_mut(variable).permuted_axes(TO_PYTORCH);
        let stored = ArrayView4::from_shape(target.dim(), &values).map_err(damaged)?;
        target.assign(&stored);
    }

    let mut calibrations = BTreeMap::new();
    for scorer in Scorer::ALL {
        let calibration = Calibration::new(floats(&calibration_name(scorer))?.1);
        let threshold = calibration.threshold(settings.false_alarm_rate);
        threshold.ok_or_else(|| damaged("it has too few calibration scores"))?;
        calibrations.insert(scorer, calibration);
    }
    Ok(Detector { settings, provenance, model, variables, calibrations })
}

fn parse_header(bytes: &[u8]) -> Result<Header, Refusal> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }

    let (_, metadata) = SafeTensors::read_metadata(bytes)
        .map_err(|error| foreign(format!("it is cut short, or is not a model ({error})")))?;
    let text = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
    let text = text.ok_or_else(|| foreign("it holds tensors, but no oddroad settings"))?;
    let Versioned { format_version } = serde_json::from_str(text).map_err(damaged)?;
    if format_version > FORMAT_VERSION {
        let cause =
            format!("it has format {format_version}, and this version reads {FORMAT_VERSION}");
        return Err(Refusal(cause, "upgrade oddroad"));
    }
    serde_json::from_str(text).map_err(damaged)
}

/// PyTorch keeps a filter's channels second, where the graph keeps them last.
const TO_PYTORCH: [usize; 4] = [0, 3, 1, 2];

fn stored_shape(variables: &Variables, variable: Variable) -> Vec<usize> {
    let values = &variables[variable];
    match variables.role(variable) {
        Role::Filter => TO_PYTORCH.map(|axis| values.len_of(Axis(axis))).to_vec(),
        _ => vec![values.len()],
    }
}

fn calibration_name(scorer: Scorer) -> String {
    format!("calibration.{scorer}")
}

/// The CRC-32 of the tensors' bytes, in the order of their names.
fn checksum<'a>(tensors: impl Iterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    tensors.for_each(|bytes| hasher.update(bytes));
    hasher.finalize()
}
