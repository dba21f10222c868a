//! The networks that a training run starts from.

use std::collections::BTreeSet;

use half::f16;

use super::events::Event;
use super::run::{Stream, Training};
use crate::data::Frames;
use crate::detector::{Network, NetworkSettings};
use crate::model_file::embed_texts;
use crate::{Error, Result, Weights};

impl Training<'_> {
    /// The network with fresh, pretrained or given weights.
    pub(super) fn starting_network(
        &mut self,
        settings: &NetworkSettings,
        frames: &dyn Frames,
    ) -> Result<Network> {
        let (method, is_pretrained) = (&settings.method, settings.schedule.is_none());
        let given =
            self.start.iter().rposition(|start| start.settings.method.name() == method.name());
        let start = match given {
            Some(index) => self.start.remove(index),
            None if method.published().is_some() => {
                Weights::download(&**method, &mut |it| self.reporter.report_download(it))?
                    .networks
                    .remove(0)
            }
            None if is_pretrained => return Network::declare(settings, Vec::new()),
            None if settings.trains() => {
                return Network::initialized(
                    settings,
                    classes_in(frames, settings)?,
                    &mut self.random(Stream::Weights),
                );
            }
            None => {
                let (value, range) =
                    ("0 from fresh weights".into(), "at least 1, or starting weights".into());
                return Err(Error::Setting { what: "the number of epochs", value, range });
            }
        };

        // Pretrained weights do not depend on the frames' size or colour.
        let (theirs, ours) = (start.settings.describe(), settings.describe());
        if !is_pretrained && start.settings.format != settings.format {
            return Err(other_weights(&theirs, &ours));
        }
        let architectures = [&start.settings.method, method].map(|it| it.architecture());
        if architectures[0] != architectures[1] {
            let [theirs, ours] = if theirs == ours {
                architectures.map(|it| it.to_string())
            } else {
                [theirs, ours]
            };
            return Err(other_weights(&theirs, &ours));
        }
        let Network { mut variables, mut history, fingerprints, weights_file, texts, .. } = start;
        if settings.trains() && classes_in(frames, settings)? != history.classes {
            let problem =
                format!("the starting weights know the classes {}", history.classes.join(", "));
            return Err(Error::invalid(problem, "give those subfolders, or zero epochs"));
        }
        if settings.fits_scorers() {
            history.fitted_frames = 0;
        }
        for variable in variables.all().filter(|_| method.rounds_weights()) {
            variables.values_mut(variable).mapv_inplace(|value| f16::from_f32(value).to_f32());
        }
        let declared = Network::declare(settings, history.classes.clone())?;
        Ok(Network { variables, history, fingerprints, weights_file, texts, ..declared })
    }

    /// Gives the network the embeddings of just the texts that its scorers need.
    pub(super) fn embed_texts(&mut self, network: &mut Network) -> Result<()> {
        let needed = BTreeSet::from_iter(network.settings.kept_scorers().flat_map(|it| it.texts()));
        network.texts.retain(|text, _| needed.contains(text));
        let missing =
            Vec::from_iter(needed.into_iter().filter(|text| !network.texts.contains_key(text)));
        if !missing.is_empty() {
            self.reporter.report(Event::Embedding(missing.len()))?;
            let embedded = embed_texts(self.device, network, &missing, &mut |it| {
                self.reporter.report_download(it)
            })?;
            network.texts.extend(embedded);
        }
        Ok(())
    }
}

pub fn other_weights(theirs: &str, ours: &str) -> Error {
    let problem = format!("the starting weights are for {theirs}, not {ours}");
    Error::invalid(problem, "leave out the settings that differ")
}

fn classes_in(frames: &dyn Frames, settings: &NetworkSettings) -> Result<Vec<String>> {
    if !settings.method.learns_classes() {
        return Ok(Vec::new());
    }
    let classes: Option<BTreeSet<_>> =
        (0..frames.count()).map(|index| frames.class(index)).collect();
    let problem = match classes {
        Some(classes) if classes.len() >= 2 => return Ok(classes.into_iter().collect()),
        Some(_) => "fewer than two classes",
        None => "frames outside any class",
    };
    let problem =
        format!("a classifier cannot learn from {}, which has {problem}", frames.origin());
    Err(Error::invalid(problem, "put every frame in a subfolder that is named for its class"))
}
