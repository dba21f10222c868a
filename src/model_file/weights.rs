//! Networks to start training from.

use std::path::Path;

use super::hub::{WEIGHTS, Watcher};
use super::tensors::Reader;
use super::texts::embed_texts;
use super::variables::read_variables;
use super::{in_model, parse, read_file};
use crate::data::Framing;
use crate::detector::{Network, NetworkSettings};
use crate::graph::Variables;
use crate::pipeline::{Embeddings, Imported, Method, WeightsFile};
use crate::{Detector, Device, Error, Registry, Result, Settings};

/// Trained networks: a detector's, or one that [`load`](Self::load) finds in a file.
#[derive(Clone, Debug)]
pub struct Weights {
    pub(crate) networks: Vec<Network>,
    settings: Settings,
}

impl Weights {
    /// Reads the networks of a model file, the published `model.safetensors` of a pretrained method,
    /// or a GANomaly generator that `scripts/convert_ganomaly.py` has converted.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Registry::default())
    }

    /// Like [`load`](Self::load), for a file that may be of a method of your own.
    pub fn load_with(path: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        read_file(path.as_ref(), |bytes| {
            if Reader::header(bytes)?.is_some() {
                return parse(bytes, registry).map(|detector| (&detector).into());
            }
            let mut weights =
                Self::import(bytes, registry.methods().iter().map(|method| &**method))?;
            weights.networks[0].weights_file = Some(path.as_ref().to_owned());
            Ok(weights)
        })
    }

    /// The published weights of a pretrained method, from Hugging Face's cache or else downloaded.
    ///
    /// `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`, `HF_TOKEN` and `HF_HUB_OFFLINE` apply, as in Python.
    pub fn pretrained(method: &dyn Method) -> Result<Self> {
        Self::download(method, &mut |_| Ok(()))
    }

    /// Like [`pretrained`](Self::pretrained), and tells `watcher` of any download.
    pub(crate) fn download(method: &dyn Method, watcher: Watcher) -> Result<Self> {
        let unpublished =
            || Error::invalid(format!("{} is not pretrained", method.name()), "train it");
        let (path, bytes) = method.published().ok_or_else(unpublished)?.fetch(WEIGHTS, watcher)?;
        Self::import(&bytes, [method].into_iter()).map_err(|error| in_model(&path, error))
    }

    /// What the networks were trained with or, for one from elsewhere, its shape and its method's defaults.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The crop and the mask of the frames that the networks were trained on.
    pub fn framing(&self) -> &Framing {
        &self.networks[0].framing
    }

    /// The first network's variables, under PyTorch's names.
    pub fn variables(&self) -> &Variables {
        &self.networks[0].variables
    }

    /// The embedding of each text, by the text encoder that goes with the first network, at unit length.
    pub fn embed_texts(&self, device: &Device, texts: &[String]) -> Result<Embeddings> {
        embed_texts(device, &self.networks[0], texts, &mut |_| Ok(()))
    }

    /// Whether all the frames that the networks were trained on are known, and so can be kept from
    /// calibrating them.
    pub fn knows_its_frames(&self) -> bool {
        !self.networks.iter().any(|network| network.history.is_imported)
    }

    /// Reads a file from elsewhere, with the first method that knows it.
    fn import<'a>(bytes: &[u8], mut methods: impl Iterator<Item = &'a dyn Method>) -> Result<Self> {
        let (metadata, file) = (Reader::metadata(bytes)?, Reader::unchecked(bytes)?);
        let shapes =
            file.names().filter_map(|name| Some((name.into(), file.shape(name)?.into()))).collect();
        let contents = WeightsFile { shapes, metadata };
        let unknown = || {
            let remedy = "give a model, a converted GANomaly generator, or a pretrained method's model.safetensors";
            Error::invalid("it holds tensors of an unknown network", remedy)
        };
        let Imported { method, format, layers } =
            methods.find_map(|it| it.import(&contents)).ok_or_else(unknown)??;

        let mut settings = NetworkSettings::from_shared(method);
        settings.format = format.unwrap_or(settings.format);
        let mut network = Network::declare(&settings, Vec::new())?;
        let stored_name = |ours: &str| match (&layers, ours.rsplit_once('.')) {
            (Some(layers), Some((layer, tensor))) => {
                Some(format!("{}.{tensor}", layers.get(layer)?))
            }
            _ => Some(ours.into()),
        };
        read_variables(&file, &mut network.variables, stored_name).map_err(|error| {
            let name = settings.method.name();
            let problem =
                format!("it is not the {name} network that oddroad runs: {}", error.first_line());
            Error::invalid(problem, "give the whole network, in f32")
        })?;
        let names = network.variables.all().map(|variable| network.variables.name(variable));
        network.history.untrained =
            names.filter(|name| stored_name(name).is_none()).map(String::from).collect();
        // Nothing of a user's went into a pretrained network, so any frame may calibrate it.
        network.history.is_imported = settings.schedule.is_some();
        Ok(Self { networks: vec![network], settings: Settings::new(settings) })
    }
}

impl From<&Detector> for Weights {
    fn from(detector: &Detector) -> Self {
        Self { networks: detector.networks.clone(), settings: detector.settings() }
    }
}
