//! The model file: safetensors, with the settings as JSON in its metadata.
//!
//! docs/model-format.md describes it.

mod authors;
mod tensors;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use ndarray::{Array1, ArrayD, Axis, arr0, aview1};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use tensors::{KEY, Reader, Refusal, Writer, damaged};

use super::{Detector, Network, Provenance, Settings, Stages, Weights};
use crate::data::Output;
use crate::graph::{Role, Variables};
use crate::stats::{Calibration, Neighbours, OneClassSvm, Pca};
use crate::{Error, Result};

/// The version of the model format that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

const MAX_BYTES: u64 = 4 << 30;
/// PyTorch keeps a filter's channels second, where the graph keeps them last.
const TO_PYTORCH: [usize; 4] = [0, 3, 1, 2];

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
        for (scorer, calibration) in &self.calibrations {
            file.put(&format!("calibration.{scorer}"), &aview1(calibration.scores()));
        }
        file.put("fingerprints", &Array1::from_iter(self.fingerprints.iter().copied()));

        let header = Header {
            format_version: FORMAT_VERSION,
            settings: self.settings,
            provenance: self.provenance.clone(),
        };
        let header = serde_json::to_string(&header).expect("the header is plain data");
        Output::save(path.as_ref(), &file.finish(header))
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_file(path.as_ref(), parse)
    }
}

impl Weights {
    /// Reads the network of a model file, or a GANomaly generator that was trained with its
    /// authors' code and converted by `scripts/convert_ganomaly.py`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_file(path.as_ref(), |bytes| {
            let metadata = metadata(bytes)?;
            let file = Reader::unchecked(bytes)?;
            if metadata.contains_key(KEY) || !authors::is_generator(&file) {
                return parse(bytes).map(|detector| (&detector).into());
            }
            let number = |key: &str| {
                metadata.get(key).map_or(Ok(0.5), |it| it.parse::<f64>().map_err(damaged))
            };
            let (mean, deviation) = (number("mean")?, number("std")?);
            authors::generator(file, [0.0, 1.0].map(|pixel| (pixel - mean) / deviation))
        })
    }
}

fn read_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, Refusal>) -> Result<T> {
    let refuse = |Refusal(cause, remedy)| Error::Model { path: path.to_owned(), cause, remedy };
    if path.is_dir() {
        return Err(refuse(Refusal("it is a folder".into(), "give the model before the frames")));
    }
    if fs::metadata(path).map_err(Error::io("read", path))?.len() > MAX_BYTES {
        return Err(refuse(foreign(format!("it is over {} GiB", MAX_BYTES >> 30))));
    }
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
    let Header { settings, provenance, .. } = serde_json::from_str(&header).map_err(damaged)?;
    let network = settings.check().and_then(|()| Network::new(&settings, provenance.classes.len()));
    let mut stages = Stages::new(network.map_err(|_| damaged("its settings are out of range"))?);
    read_network(&file, &mut stages.network.variables, |name| Some(name.into()))?;
    stages.network.has_critic = file.rows("calibration.discriminator").is_some();
    read_later_stages(&file, &settings, &mut stages)?;

    let mut calibrations = BTreeMap::new();
    for scorer in stages.scorers(&settings) {
        let calibration = Calibration::new(file.list(&format!("calibration.{scorer}"))?);
        let threshold = calibration.threshold(settings.false_alarm_rate);
        threshold.ok_or_else(|| damaged("it has too few calibration scores"))?;
        calibrations.insert(scorer, calibration);
    }
    if !calibrations.contains_key(&settings.scorer) {
        return Err(damaged(format!("it has no {} scorer", settings.scorer)));
    }
    let fingerprints = file.list("fingerprints")?.into_iter().collect();
    Ok(Detector { settings, provenance, stages, calibrations, fingerprints })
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

fn write_network(file: &mut Writer, variables: &Variables) {
    for variable in variables.all() {
        let (name, values) = (variables.name(variable), &variables[variable]);
        match variables.role(variable) {
            Role::Filter => file.put(name, &values.view().permuted_axes(TO_PYTORCH)),
            _ => file.put(name, &values.flatten()),
        }
    }
}

/// Reads each variable that `stored_as` gives a name for.
fn read_network(
    file: &Reader,
    variables: &mut Variables,
    stored_as: impl Fn(&str) -> Option<String>,
) -> Result<(), Refusal> {
    for variable in variables.all() {
        let Some(name) = stored_as(variables.name(variable)) else { continue };
        let values = &variables[variable];
        let (axes, shape) = match variables.role(variable) {
            Role::Filter => (TO_PYTORCH, TO_PYTORCH.map(|axis| values.len_of(Axis(axis))).to_vec()),
            _ => ([0, 1, 2, 3], vec![values.len()]),
        };
        let stored: ArrayD<f32> = file.get(&name, &shape)?;
        if !stored.iter().all(|value| value.is_finite()) {
            return Err(damaged(format!("{name} is not finite")));
        }
        variables.values_mut(variable).permuted_axes(axes).assign(&stored);
    }
    Ok(())
}

fn write_later_stages(file: &mut Writer, stages: &Stages) {
    if let Some(Pca { mean, components, variances, total_variance }) = &stages.pca {
        file.put("pca.mean", mean);
        file.put("pca.components", components);
        file.put("pca.variances", variances);
        file.put("pca.total_variance", &arr0(*total_variance));
    }
    if let Some(OneClassSvm { support, weights, rho, gamma }) = &stages.svm {
        file.put("svm.support", support);
        file.put("svm.weights", weights);
        file.put("svm.rho", &arr0(*rho));
        file.put("svm.gamma", &arr0(*gamma));
    }
    if let Some(neighbours) = &stages.neighbours {
        file.put("knn.bank", &neighbours.bank);
    }
}

fn read_later_stages(
    file: &Reader,
    settings: &Settings,
    stages: &mut Stages,
) -> Result<(), Refusal> {
    let mut length = stages.network.feature_count();
    if let Some(count) = file.rows("pca.components") {
        stages.pca = Some(Pca {
            mean: file.get("pca.mean", &[length])?,
            components: file.get("pca.components", &[count, length])?,
            variances: file.get("pca.variances", &[count])?,
            total_variance: file.scalar("pca.total_variance")?,
        });
        length = count;
    }
    if let Some(count) = file.rows("svm.support") {
        stages.svm = Some(OneClassSvm {
            support: file.get("svm.support", &[count, length])?,
            weights: file.get("svm.weights", &[count])?,
            rho: file.scalar("svm.rho")?,
            gamma: file.scalar("svm.gamma")?,
        });
    }
    if let Some(count) = file.rows("knn.bank") {
        let bank = file.get("knn.bank", &[count, length])?;
        stages.neighbours = Some(Neighbours { bank, count: settings.neighbours });
    }
    Ok(())
}
