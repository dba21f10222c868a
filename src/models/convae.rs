//! The convolutional autoencoder of the modular detector: three convolutions, and their mirror.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Step;
use crate::graph::{Activation, AdamSettings, Filter, Shape, Tensor, Trace, Variables};
use crate::nn::{Adam, Conv, ConvSettings, ConvTranspose, mse};
use crate::{Error, Result};

/// The numbers that black and white stand for.
pub const PIXEL_RANGE: [f64; 2] = [0.0, 1.0];

const POOL: Filter = Filter::square(2, 2, 0);

/// The two networks that fit the paper's text. Each leaves a sixth of a colour frame's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Network {
    /// Three 4x4 convolutions of stride 2, with 32, 64 and 32 channels
    #[default]
    Compact,
    /// After Hasan et al.: 11x11, 5x5 and 3x3, with 512, 256 and 128 channels and two poolings
    Hasan,
}

impl Network {
    /// The shortest side of a frame that leaves a pixel in the bottleneck.
    pub fn shortest_side(self) -> usize {
        match self {
            Self::Compact => 8,
            Self::Hasan => 13,
        }
    }

    /// Each convolution's filter and output channels.
    fn layers(self) -> [(Filter, usize); 3] {
        let same = |kernel, stride| Filter::square(kernel, stride, kernel / 2);
        match self {
            Self::Compact => [32, 64, 32].map(|channels| (Filter::square(4, 2, 1), channels)),
            Self::Hasan => [(same(11, 4), 512), (same(5, 1), 256), (same(3, 1), 128)],
        }
    }

    fn activation(self) -> Activation {
        if self == Self::Hasan { Activation::Tanh } else { Activation::Relu }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The first half of the autoencoder, which the classifier shares.
#[derive(Clone, Debug)]
pub(super) struct Encoder {
    network: Network,
    convs: Vec<Conv>,
    /// The shape of one frame going into each convolution, and then of the bottleneck.
    pub shapes: Vec<Shape>,
}

impl Encoder {
    pub fn new(variables: &mut Variables, network: Network, frame: Shape) -> Result<Self> {
        let too_small = || Error::Setting {
            what: "the size",
            value: format!("{}x{} for the {network} network", frame.width, frame.height),
            range: format!("each side at least {} pixels", network.shortest_side()),
        };
        let (mut convs, mut shapes) = (Vec::new(), vec![frame]);
        for (index, (filter, channels)) in network.layers().into_iter().enumerate() {
            let settings = ConvSettings::new([shapes[index].channels, channels], filter);
            convs.push(Conv::new(variables, &format!("encoder.{index}"), settings));
            let mut extent = filter.output(shapes[index].extent());
            if network == Network::Hasan && index < 2 {
                extent = extent.and_then(|extent| POOL.output(extent));
            }
            let [height, width] = extent.ok_or_else(too_small)?;
            shapes.push(Shape { batch: 1, height, width, channels });
        }
        Ok(Self { network, convs, shapes })
    }

    /// The bottleneck, and the maps that were pooled on the way to it.
    pub fn forward<'t>(&self, frames: Tensor<'t>) -> (Tensor<'t>, Vec<Tensor<'t>>) {
        let (hasan, activation) = (self.network == Network::Hasan, self.network.activation());
        let (mut x, mut pooled) = (frames, Vec::new());
        for conv in &self.convs[..2] {
            x = conv.forward(x).activate(activation);
            if hasan {
                pooled.push(x);
                x = x.max_pool(POOL);
            }
        }
        let bottleneck = self.convs[2].forward(x);
        (if hasan { bottleneck.activate(activation) } else { bottleneck }, pooled)
    }

    /// One step of Adam down a named loss, on this and on the layers whose names start with `top`.
    pub fn training_step(
        &self,
        variables: &mut Variables,
        batch: usize,
        learning_rate: f64,
        (name, top): (&'static str, &str),
        loss_of: impl for<'t> Fn(Tensor<'t>) -> Tensor<'t>,
    ) -> Result<Step> {
        let parameters = ["encoder.", top].map(|part| variables.parameters(part)).concat();
        let settings = AdamSettings { learning_rate, ..Default::default() };
        let adam = Adam::new(variables, &parameters, settings);
        let trace = Trace::new(variables);
        let loss = loss_of(trace.frames(Shape { batch, ..self.shapes[0] }, PIXEL_RANGE));
        Step::new(&trace, &[(name, loss)], adam.minimize(loss))
    }
}

/// The autoencoder, for frames of one size.
#[derive(Clone, Debug)]
pub struct ConvAe {
    encoder: Encoder,
    decoder: Vec<ConvTranspose>,
}

impl ConvAe {
    /// Declares the network for frames of this shape.
    pub fn new(variables: &mut Variables, network: Network, frame: Shape) -> Result<Self> {
        let encoder = Encoder::new(variables, network, frame)?;
        let mirror = |(index, (filter, channels)): (usize, (Filter, usize))| {
            let restored = encoder.shapes[index];
            let settings = ConvSettings::new([channels, restored.channels], filter);
            ConvTranspose::new(
                variables,
                &format!("decoder.{}", 2 - index),
                settings,
                restored.extent(),
            )
        };
        let decoder = network.layers().into_iter().enumerate().rev().map(mirror).collect();
        Ok(Self { encoder, decoder })
    }

    /// The bottleneck.
    pub fn features<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        self.encoder.forward(frames).0
    }

    /// The frames as the decoder reconstructs them from the bottleneck.
    pub fn reconstruct<'t>(&self, frames: Tensor<'t>) -> Tensor<'t> {
        let (mut x, mut pooled) = self.encoder.forward(frames);
        for deconv in &self.decoder[..2] {
            x = deconv.forward(x).activate(self.encoder.network.activation());
            x = pooled.pop().map_or(x, |pooled_from| x.max_unpool(pooled_from, POOL));
        }
        self.decoder[2].forward(x).activate(Activation::Sigmoid)
    }

    /// One step of Adam on the mean square error, whose state it declares in `variables`.
    pub fn training_step(
        &self,
        variables: &mut Variables,
        batch: usize,
        learning_rate: f64,
    ) -> Result<Step> {
        let objective = ("reconstruction", "decoder.");
        self.encoder.training_step(variables, batch, learning_rate, objective, |frames| {
            mse(self.reconstruct(frames), frames)
        })
    }
}
