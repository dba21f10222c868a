//! ResNet-18 (He et al. 2016) up to its third stage, with timm's names. It only runs forward.

use super::as_in_imagenet;
use crate::graph::{Activation, Filter, Init, Tensor, Variables};
use crate::nn::{BatchNorm, Conv, ConvSettings, Mode};

/// The network, for frames of any size.
#[derive(Clone, Debug)]
pub struct ResNet {
    stem: Unit,
    blocks: Vec<Block>,
}

/// ResNet's feature maps.
#[derive(Clone, Copy)]
pub struct Maps<'t> {
    /// The first convolution's 64 channels, at half the frame's size: colour, edges and light.
    pub stem: Tensor<'t>,
    /// The first stage's 64 channels, at a quarter of the frame's size.
    pub first: Tensor<'t>,
    /// The second stage's 128 channels, at an eighth.
    pub second: Tensor<'t>,
    /// The third stage's 256 channels, at a sixteenth: textures and parts.
    pub third: Tensor<'t>,
}

impl ResNet {
    /// Declares the network.
    pub fn new(variables: &mut Variables) -> Self {
        let stem = Unit::new(
            variables,
            ["conv1", "bn1"].map(String::from),
            [3, 64],
            Filter::square(7, 2, 3),
        );
        let mut blocks = Vec::new();
        for (stage, [inputs, width]) in (1..).zip([[64, 64], [64, 128], [128, 256]]) {
            blocks.push(Block::new(variables, &format!("layer{stage}.0"), [inputs, width]));
            blocks.push(Block::new(variables, &format!("layer{stage}.1"), [width, width]));
        }
        Self { stem, blocks }
    }

    /// Traces the network on frames from 0 to 1.
    pub fn forward<'t>(&self, frames: Tensor<'t>) -> Maps<'t> {
        let stem = self.stem.forward(as_in_imagenet(frames)).activate(Activation::Relu);
        let stage = |index: usize, x| {
            self.blocks[2 * index..][..2].iter().fold(x, |x, block| block.forward(x))
        };
        let first = stage(0, stem.max_pool(Filter::square(3, 2, 1)));
        let second = stage(1, first);
        Maps { stem, first, second, third: stage(2, second) }
    }
}

#[derive(Clone, Debug)]
struct Block {
    units: [Unit; 2],
    shortcut: Option<Unit>,
}

impl Block {
    /// A block that widens also halves the frame.
    fn new(variables: &mut Variables, name: &str, [inputs, width]: [usize; 2]) -> Self {
        let stride = width / inputs;
        let mut unit = |parts: [&str; 2], inputs, filter| {
            Unit::new(
                variables,
                parts.map(|part| format!("{name}.{part}")),
                [inputs, width],
                filter,
            )
        };
        Self {
            units: [
                unit(["conv1", "bn1"], inputs, Filter::square(3, stride, 1)),
                unit(["conv2", "bn2"], width, Filter::square(3, 1, 1)),
            ],
            shortcut: (stride > 1).then(|| {
                unit(["downsample.0", "downsample.1"], inputs, Filter::square(1, stride, 0))
            }),
        }
    }

    fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        let shortcut = self.shortcut.map_or(x, |unit| unit.forward(x));
        let hidden = self.units[0].forward(x).activate(Activation::Relu);
        (self.units[1].forward(hidden) + shortcut).activate(Activation::Relu)
    }
}

/// A convolution and its BatchNorm.
#[derive(Clone, Copy, Debug)]
struct Unit(Conv, BatchNorm);

impl Unit {
    fn new(
        variables: &mut Variables,
        [conv, norm]: [String; 2],
        channels: [usize; 2],
        filter: Filter,
    ) -> Self {
        let settings = ConvSettings { bias: false, ..ConvSettings::new(channels, filter) };
        Self(
            Conv::new(variables, &conv, settings),
            BatchNorm::new(variables, &norm, channels[1], Init::Constant(1.0)),
        )
    }

    fn forward<'t>(&self, x: Tensor<'t>) -> Tensor<'t> {
        self.1.forward(self.0.forward(x), Mode::Frozen)
    }
}
