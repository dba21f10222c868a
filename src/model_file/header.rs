//! The JSON in a model file's metadata.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::FORMAT_VERSION;
use super::tensors::damaged;
use crate::data::Format;
use crate::detector::{Drive, History, Network, NetworkSettings, Provenance};
use crate::pipeline::Schedule;
use crate::{Detector, Error, Registry, Result};

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format_version: u32,
    pub seed: u64,
    pub false_alarm_rate: f64,
    pub provenance: Provenance,
    pub networks: Vec<NetworkHeader>,
    pub drives: Vec<Drive>,
}

#[derive(Serialize, Deserialize)]
pub struct NetworkHeader {
    pub method: String,
    /// The method's own settings.
    pub settings: Value,
    pub format: Format,
    pub schedule: Option<Schedule>,
    pub components: usize,
    pub scorers: Vec<ScorerHeader>,
    pub in_use: Vec<String>,
    pub history: History,
}

#[derive(Serialize, Deserialize)]
pub struct ScorerHeader {
    pub name: String,
    pub settings: Value,
    /// Whether the file has the scorer's arrays and its calibration.
    pub is_held: bool,
}

/// The format of a header, if this version reads it.
pub fn version(header: &str) -> Result<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }

    let Versioned { format_version } = serde_json::from_str(header).map_err(damaged)?;
    if format_version > FORMAT_VERSION {
        let cause =
            format!("it has format {format_version}, and this version reads {FORMAT_VERSION}");
        return Err(Error::invalid(cause, "upgrade oddroad"));
    }
    Ok(format_version)
}

impl Header {
    pub fn of(detector: &Detector) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            seed: detector.record.seed,
            false_alarm_rate: detector.judge.false_alarm_rate,
            provenance: detector.record.provenance.clone(),
            networks: detector.networks.iter().map(NetworkHeader::of).collect(),
            drives: detector.record.drives.clone(),
        }
    }
}

impl NetworkHeader {
    fn of(Network { settings, history, stages, .. }: &Network) -> Self {
        let scorers = settings.scorers.iter().map(|scorer| ScorerHeader {
            name: scorer.name().into(),
            settings: scorer.to_json(),
            is_held: stages.names().contains(&scorer.name()),
        });
        Self {
            method: settings.method.name().into(),
            settings: settings.method.to_json(),
            format: settings.format,
            schedule: settings.schedule,
            components: settings.components,
            scorers: scorers.collect(),
            in_use: settings.in_use.iter().map(|&name| name.into()).collect(),
            history: history.clone(),
        }
    }

    /// The network, without its weights or its fitted scorers.
    pub fn declare(&self, registry: &Registry) -> Result<Network> {
        let unknown = |kind: &str, name: &str| {
            let remedy = "open it in the program that defines that, with `Detector::load_with`";
            Error::invalid(format!("it has the {kind} {name:?}, which is not built in"), remedy)
        };
        let method =
            registry.method(&self.method).ok_or_else(|| unknown("method", &self.method))?;
        let mut settings = NetworkSettings::from_shared(method.with_json(&self.settings)?);
        (settings.format, settings.schedule, settings.components) =
            (self.format, self.schedule, self.components);
        let own = settings.method.scorers();
        for ScorerHeader { name, settings: json, is_held } in &self.scorers {
            match own
                .iter()
                .chain(registry.scorers().iter().rev())
                .find(|scorer| scorer.name() == name)
            {
                Some(scorer) => settings.put_scorer(scorer.with_json(json)?),
                None if *is_held => return Err(unknown("scorer", name)),
                None => {}
            }
        }
        // The order of the signals decides ties between them.
        let in_use =
            self.in_use.iter().map(|name| settings.scorer(name).map(|scorer| scorer.name()));
        settings.in_use = in_use
            .collect::<Option<_>>()
            .ok_or_else(|| damaged("it uses a scorer that it lacks"))?;
        let network = Network::declare(&settings, self.history.classes.clone());
        Ok(Network {
            history: self.history.clone(),
            ..network.map_err(|_| damaged("its settings are out of range"))?
        })
    }
}
