//! The built-in networks behind one face.

use rand::Rng;

use super::{Method, ScorerName, Settings};
use crate::Result;
use crate::data::{Format, Framing};
use crate::graph::{Loss, Mean, Tensor, Trace, Variable, Variables};
use crate::models::classifier::Classifier;
use crate::models::convae::{self, ConvAe};
use crate::models::dino::{self, Dino};
use crate::models::ganomaly::Ganomaly;
use crate::models::resnet::{Maps, ResNet};
use crate::models::{Losses, Step};
use crate::pipeline::{Extractor, Signals};

/// A method's network with its variables.
#[derive(Clone, Debug)]
pub(crate) struct Network {
    format: Format,
    pub framing: Framing,
    model: Model,
    pub variables: Variables,
    /// False for a GANomaly whose generator came alone, until it is trained here.
    pub has_critic: bool,
}

#[derive(Clone, Debug)]
enum Model {
    ResNet(ResNet),
    Dino(Dino),
    ConvAe(ConvAe),
    Classifier(Classifier),
    Ganomaly(Box<Ganomaly>),
}

impl Network {
    /// Declares it, with weights that are still to be loaded.
    pub fn new(settings: &Settings, classes: usize) -> Result<Self> {
        let (frame, mut variables) = (settings.format.shape(1), Variables::new());
        let model = match settings.method {
            Method::Resnet => Model::ResNet(ResNet::new(&mut variables)),
            Method::Dino => Model::Dino(Dino::new(&mut variables, dino::Architecture::SMALL)),
            Method::Convae => Model::ConvAe(ConvAe::new(&mut variables, settings.network, frame)?),
            Method::Classifier => Model::Classifier(Classifier::new(
                &mut variables,
                settings.network,
                frame,
                classes,
            )?),
            Method::Ganomaly => {
                Model::Ganomaly(Ganomaly::new(&mut variables, &settings.architecture, frame).into())
            }
        };
        Ok(Self {
            format: settings.format,
            framing: Framing::default(),
            model,
            variables,
            has_critic: true,
        })
    }

    /// Declares it, with fresh weights.
    pub fn drawn(settings: &Settings, classes: usize, random: &mut impl Rng) -> Result<Self> {
        let mut network = Self::new(settings, classes)?;
        network.variables.draw(&network.variables.parameters(""), random);
        Ok(network)
    }

    /// A pretrained network on frames of another size or colour, which its weights do not depend on.
    pub fn on(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// Gives it a fresh discriminator, if it has none.
    pub fn complete(&mut self, random: &mut impl Rng) {
        if !std::mem::replace(&mut self.has_critic, true) {
            self.variables.draw(&self.variables.parameters("critic."), random);
        }
    }

    /// One step on `batch` frames, and its variables: the network's, then the optimiser's.
    pub fn training_step(&self, settings: &Settings, batch: usize) -> Result<(Step, Variables)> {
        let (mut variables, rate) = (self.variables.clone(), settings.learning_rate);
        let step = match &self.model {
            Model::ResNet(_) | Model::Dino(_) => {
                unreachable!("a pretrained network is not trained")
            }
            Model::ConvAe(model) => model.training_step(&mut variables, batch, rate),
            Model::Classifier(model) => model.training_step(&mut variables, batch, rate),
            Model::Ganomaly(model) => {
                model.training_step(&mut variables, batch, settings.loss_weights, rate)
            }
        };
        let mut step = step?;
        step.graph = step.graph.with_precision(settings.precision, &mut variables);
        Ok((step, variables))
    }

    /// The parameters that must start again after a step with these losses.
    pub fn parameters_to_redraw(&self, losses: &Losses) -> Option<Vec<Variable>> {
        let Model::Ganomaly(model) = &self.model else { return None };
        model.parameters_to_redraw(losses).map(<[_]>::to_vec)
    }

    /// The length of a frame's features, and that of a patch's if it has patches.
    pub fn feature_counts(&self) -> (usize, Option<usize>) {
        let trace = Trace::new(&self.variables);
        let (features, patches) = self.features_and_patches(trace.input(self.format.shape(1)));
        (features.shape().size(), patches.map(|patches| patches.shape().channels))
    }

    /// The weights of the cell before, the cell and the cell after, that smooth a heat map along
    /// each axis. ResNet's cells are centred on their corners, which its weights undo.
    pub fn smoothing(&self) -> [f32; 3] {
        if let Model::ResNet(_) = self.model { [0.0, 1.0, 1.0] } else { [1.0, 2.0, 1.0] }
    }

    /// The frames as it draws them again, if it has a decoder.
    pub fn redraw<'t>(&self, signals: Signals<'t>) -> Option<Tensor<'t>> {
        match &self.model {
            Model::ConvAe(model) => Some(model.redraw(signals.frames)),
            Model::ResNet(_) | Model::Dino(_) | Model::Classifier(_) => None,
            Model::Ganomaly(model) => Some(model.decode(signals.features)),
        }
    }

    /// One of [`Method::own_scorers`].
    pub fn own_scores<'t>(&self, scorer: ScorerName, signals: Signals<'t>) -> Option<Tensor<'t>> {
        let error =
            |loss| Some(self.redraw(signals)?.loss(loss, signals.frames, Mean::OfEachFrame));
        match (&self.model, scorer) {
            (Model::ConvAe(_), ScorerName::Reconstruction) => error(Loss::Square),
            (Model::Ganomaly(_), ScorerName::Reconstruction) => error(Loss::Absolute),
            (Model::Ganomaly(it), ScorerName::Latent) => Some(it.latent_score(signals.features)),
            (Model::Ganomaly(it), ScorerName::SameEncoder) => {
                Some(it.same_encoder_score(signals.features))
            }
            (Model::Ganomaly(it), ScorerName::Discriminator) => {
                Some(it.discriminator_score(signals.frames))
            }
            _ => None,
        }
    }
}

impl Extractor for Network {
    fn format(&self) -> Format {
        self.format
    }

    fn framing(&self) -> &Framing {
        &self.framing
    }

    fn pixel_range(&self) -> [f64; 2] {
        match &self.model {
            Model::ResNet(_) | Model::Dino(_) => [0.0, 1.0],
            Model::ConvAe(_) | Model::Classifier(_) => convae::PIXEL_RANGE,
            Model::Ganomaly(model) => model.pixel_range,
        }
    }

    fn variables(&self) -> &Variables {
        &self.variables
    }

    fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        self.features_and_patches(frames).0
    }

    fn features_and_patches<'t>(&self, frames: Tensor<'t>) -> (Tensor<'t>, Option<Tensor<'t>>) {
        let direction = |map: Tensor<'t>| map.mean_of_pixels().unit_length();
        match &self.model {
            Model::ResNet(model) => {
                let Maps { stem, third } = model.forward(frames);
                (direction(stem).join(direction(third)), Some(third.unit_length()))
            }
            Model::Dino(model) => {
                let patches = model.forward(&self.variables, frames).unit_length();
                (direction(patches), Some(patches))
            }
            Model::ConvAe(model) => (model.features(frames), None),
            Model::Classifier(model) => (model.features(frames), None),
            Model::Ganomaly(model) => (model.features(frames), None),
        }
    }
}
