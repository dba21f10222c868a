//! A kind of network, with its settings.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Extractor, Scorer, StoredMethod, TextEncoder};
use crate::Result;
use crate::data::{Format, Size};
use crate::graph::{Precision, Shape, Variables};

/// A kind of network. A value of the implementing type holds the settings that only this kind has.
pub trait Method: StoredMethod + Debug + Send + Sync {
    /// The name in a model file and on the command line.
    fn name(&self) -> &'static str;

    /// How the network is trained and scored, unless the user says otherwise.
    fn defaults(&self) -> Defaults;

    /// Declares the network's `variables`, for one `frame` of this shape. Their names must differ.
    fn declare(
        &self,
        variables: &mut Variables,
        frame: Shape,
        classes: usize,
    ) -> Result<Arc<dyn Extractor>>;

    /// One line for `--help`.
    fn about(&self) -> &'static str {
        ""
    }

    /// The layers in a few words, such as `ResNet-18`.
    fn describe(&self) -> String {
        String::new()
    }

    /// The scorers that only this kind of network has.
    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        Vec::new()
    }

    /// Fails if a setting is out of range, or the network cannot take frames of this format.
    fn check(&self, _format: Format) -> Result<()> {
        Ok(())
    }

    /// The size nearest to `size` that the network takes.
    fn nearest_size(&self, size: Size) -> Size {
        size
    }

    /// The settings that starting weights must share. By default, that is all of them.
    fn architecture(&self) -> serde_json::Value {
        self.to_json()
    }

    /// Whether training needs each frame's [class](crate::data::Frames::class).
    fn learns_classes(&self) -> bool {
        false
    }

    /// The bytes in the first feature map for each pixel of a frame, which bound the default batch.
    fn bytes_per_pixel(&self) -> usize {
        32
    }

    /// Whether a pretrained network's model holds the known frames' features even where no scorer in use
    /// needs them, to name the nearest frames.
    fn keeps_known_frames(&self) -> bool {
        true
    }

    /// Whether a pretrained network's weights are rounded to `f16` before anything is fitted. A model
    /// then stores them in half the space, and scores the same after it is loaded.
    fn rounds_weights(&self) -> bool {
        false
    }

    /// Declares the layers that embed texts, under their names in the file of pretrained weights. Only
    /// training uses them, and a model does not hold them.
    fn declare_text_encoder(&self, _variables: &mut Variables) -> Option<Box<dyn TextEncoder>> {
        None
    }

    /// Where to download pretrained weights, which [`import`](Self::import) then reads.
    fn published(&self) -> Option<Published> {
        None
    }

    /// How to read a safetensors file from elsewhere, or `None` if it holds another kind of network.
    fn import(&self, _file: &WeightsFile) -> Option<Result<Imported>> {
        None
    }
}

/// A method's usual settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Defaults {
    /// The size that frames are stretched to.
    pub size: Size,
    /// How the network is trained. A pretrained network has none, and is never trained.
    pub schedule: Option<Schedule>,
    /// The principal components to keep. Zero skips PCA.
    pub components: usize,
    /// The names of the scorers in use.
    pub scorers: &'static [&'static str],
}

/// How a network is trained.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// The passes over the frames. Zero keeps the weights that training starts from.
    pub epochs: usize,
    /// The frames in a step. With fewer frames than this, a step takes them all.
    pub batch: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The number format of training's products.
    pub precision: Precision,
}

impl Schedule {
    /// A schedule in `f32`.
    pub const fn new(epochs: usize, batch: usize, learning_rate: f64) -> Self {
        Self { epochs, batch, learning_rate, precision: Precision::F32 }
    }
}

/// One revision of a pretrained network on Hugging Face.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Published {
    /// The repository, such as `facebook/dinov2-small`.
    pub name: &'static str,
    /// The commit.
    pub revision: &'static str,
    /// The repository's `model.safetensors`.
    pub weights: PublishedFile,
    /// The repository's `tokenizer.json`, if the network has a text encoder.
    pub tokenizer: Option<PublishedFile>,
}

/// What a downloaded file must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublishedFile {
    /// The file's length.
    pub bytes: u64,
    /// The file's SHA-256, in hexadecimal.
    pub sha256: &'static str,
}

/// The header of a safetensors file.
#[derive(Clone, Debug)]
pub struct WeightsFile {
    /// Each tensor's shape, by name.
    pub shapes: BTreeMap<String, Vec<usize>>,
    /// The file's metadata.
    pub metadata: HashMap<String, String>,
}

impl WeightsFile {
    /// Whether any tensor's name starts with `prefix`.
    pub fn has(&self, prefix: &str) -> bool {
        self.shapes.keys().any(|name| name.starts_with(prefix))
    }
}

/// What a method finds in a [`WeightsFile`].
pub struct Imported {
    /// The settings that the tensors' shapes imply.
    pub method: Arc<dyn Method>,
    /// The frames that the network was trained on, unless it takes any.
    pub format: Option<Format>,
    /// The file's name for each of our layers, where the names differ. A layer that is not in this
    /// map is left untrained.
    pub layers: Option<BTreeMap<String, String>>,
}

impl Imported {
    /// A file with the network's own names, if it has the tensor `marker`.
    ///
    /// A larger relative has all the same tensors, and would give other features. So a file is refused if
    /// any name starts with one of `of_relatives`.
    pub fn as_published(
        method: impl Method + 'static,
        file: &WeightsFile,
        marker: &str,
        of_relatives: &[&str],
    ) -> Option<Result<Self>> {
        let problem = format!("it is not the {} network that oddroad runs", method.name());
        let remedy =
            format!("give the weights of {}", method.published().map_or("that", |it| it.name));
        file.has(marker).then(|| match of_relatives.iter().any(|prefix| file.has(prefix)) {
            true => Err(crate::Error::invalid(problem, remedy)),
            false => Ok(Self { method: Arc::new(method), format: None, layers: None }),
        })
    }
}
