//! GANomaly's encoder and decoder: DCGAN's, for frames of any size.
//!
//! Layers are numbered as in a PyTorch `nn.Sequential`, where an activation takes a number too.

use super::Architecture;
use crate::graph::{Activation, Filter, Init, Tensor, Variables};
use crate::nn::{BatchNorm, Conv, ConvSettings, ConvTranspose, Mode};

const WEIGHTS: Init = Init::Normal { mean: 0.0, deviation: 0.02 };
const SCALES: Init = Init::Normal { mean: 1.0, deviation: 0.02 };

fn unbiased(channels: [usize; 2], filter: Filter) -> ConvSettings {
    ConvSettings { channels, filter, bias: false, init: Some(WEIGHTS) }
}

/// One step of the pyramid, from the larger map to the smaller.
#[derive(Clone, Copy)]
pub(super) struct Level {
    filter: Filter,
    /// The height and width of both maps.
    extents: [[usize; 2]; 2],
    /// The channels of both maps.
    channels: [usize; 2],
}

/// Halves the frame until its shorter side is under 8 and its longer one under 16, doubling the
/// channels up to their cap. A side that is under 8 already keeps its length.
pub(super) fn pyramid(
    architecture: &Architecture,
    extent: [usize; 2],
    channels: usize,
) -> Vec<Level> {
    let mut levels = Vec::new();
    let (mut extent, mut channels) = (extent, [channels, architecture.base_width]);
    loop {
        let halve = extent.map(|side| side >= 8);
        let filter = Filter {
            kernel: halve.map(|halve| if halve { 4 } else { 3 }),
            stride: halve.map(|halve| if halve { 2 } else { 1 }),
            padding: [1, 1],
        };
        let smaller = [0, 1].map(|axis| extent[axis] / filter.stride[axis]);
        levels.push(Level { filter, extents: [extent, smaller], channels });
        if smaller[0].min(smaller[1]) < 8 && smaller[0].max(smaller[1]) < 16 {
            return levels;
        }
        (extent, channels) =
            (smaller, [channels[1], (2 * channels[1]).min(architecture.max_width)]);
    }
}

/// The step from the top of the pyramid to a vector.
fn bottleneck(pyramid: &[Level], outputs: usize) -> Level {
    let top = pyramid.last().expect("a pyramid has a level");
    Level {
        filter: Filter::covering(top.extents[1]),
        extents: [top.extents[1], [1, 1]],
        channels: [top.channels[1], outputs],
    }
}

#[derive(Clone, Debug)]
pub(super) struct Encoder {
    stem: Conv,
    stages: Vec<(Conv, BatchNorm)>,
    pub head: Conv,
}

impl Encoder {
    pub fn new(variables: &mut Variables, name: &str, pyramid: &[Level], outputs: usize) -> Self {
        let conv = |variables: &mut Variables, number: usize, level: Level| {
            Conv::new(
                variables,
                &format!("{name}.{number}"),
                unbiased(level.channels, level.filter),
            )
        };
        let stem = conv(variables, 0, pyramid[0]);
        let stage = |(index, &level): (usize, &Level)| {
            let conv = conv(variables, 3 * index - 1, level);
            let name = format!("{name}.{}", 3 * index);
            (conv, BatchNorm::new(variables, &name, level.channels[1], SCALES))
        };
        let stages = pyramid.iter().enumerate().skip(1).map(stage).collect();
        let head = conv(variables, 3 * pyramid.len() - 1, bottleneck(pyramid, outputs));
        Self { stem, stages, head }
    }

    /// The last feature map, before the head.
    pub fn features<'t>(&self, frames: Tensor<'t>, mode: Mode) -> Tensor<'t> {
        let leaky = Activation::LeakyRelu(0.2);
        let stem = self.stem.forward(frames).activate(leaky);
        let stages = self.stages.iter();
        stages.fold(stem, |x, (conv, norm)| norm.forward(conv.forward(x), mode).activate(leaky))
    }

    pub fn forward<'t>(&self, frames: Tensor<'t>, mode: Mode) -> Tensor<'t> {
        self.head.forward(self.features(frames, mode))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Decoder {
    stages: Vec<(ConvTranspose, BatchNorm)>,
    head: ConvTranspose,
}

impl Decoder {
    pub fn new(variables: &mut Variables, name: &str, pyramid: &[Level], latent: usize) -> Self {
        let undo = |variables: &mut Variables, number: usize, level: Level| {
            let (name, channels) =
                (format!("{name}.{number}"), [level.channels[1], level.channels[0]]);
            ConvTranspose::new(variables, &name, unbiased(channels, level.filter), level.extents[0])
        };
        let stage = |(index, level): (usize, Level)| {
            let deconv = undo(variables, 3 * index, level);
            let name = format!("{name}.{}", 3 * index + 1);
            (deconv, BatchNorm::new(variables, &name, level.channels[0], SCALES))
        };
        let levels = pyramid[1..].iter().copied().chain([bottleneck(pyramid, latent)]).rev();
        let stages = levels.enumerate().map(stage).collect();
        Self { stages, head: undo(variables, 3 * pyramid.len(), pyramid[0]) }
    }

    pub fn forward<'t>(&self, latent: Tensor<'t>, mode: Mode) -> Tensor<'t> {
        let map = self.stages.iter().fold(latent, |x, (deconv, norm)| {
            norm.forward(deconv.forward(x), mode).activate(Activation::Relu)
        });
        self.head.forward(map).activate(Activation::Tanh)
    }
}
