//! DINOv2's vision transformer (Oquab et al. 2023), with transformers' names. It only runs forward.

use ndarray::{Array2, Array4, s};

use super::as_in_imagenet;
use crate::graph::{Activation, Filter, Init, Role, Tensor, Variable, Variables};
use crate::nn::{BlockSettings, Conv, ConvSettings, LayerNorm, TransformerBlock};

/// The side of the square of pixels that makes one token.
pub const PATCH: usize = 14;
const BLOCK: BlockSettings = BlockSettings {
    norms: ["norm1", "norm2"],
    projections: [
        "attention.attention.query",
        "attention.attention.key",
        "attention.attention.value",
        "attention.output.dense",
    ],
    gains: Some(["layer_scale1.lambda1", "layer_scale2.lambda1"]),
    activation: Activation::Gelu,
    epsilon: 1e-6,
};

/// The sizes of a transformer.
#[derive(Clone, Copy, Debug)]
pub struct Architecture {
    /// The channels of a token.
    pub width: usize,
    /// The number of blocks.
    pub depth: usize,
    /// The heads of each block's attention.
    pub heads: usize,
    /// The side of the grid of patches that the position embeddings were learned on.
    pub grid: usize,
}

impl Architecture {
    /// `facebook/dinov2-small`.
    pub const SMALL: Self = Self { width: 384, depth: 12, heads: 6, grid: 37 };
}

/// The network, for frames of any size.
#[derive(Clone, Debug)]
pub struct Dino {
    architecture: Architecture,
    projection: Conv,
    class_token: Variable,
    positions: Variable,
    blocks: Vec<TransformerBlock>,
    norm: LayerNorm,
}

impl Dino {
    /// Declares the network.
    pub fn new(variables: &mut Variables, architecture: Architecture) -> Self {
        let Architecture { width, depth, heads, grid } = architecture;
        let mut tokens = |name, count| {
            let init = Init::Normal { mean: 0.0, deviation: 0.02 };
            variables.declare(
                format!("embeddings.{name}"),
                [1, 1, count, width],
                Role::Tokens,
                init,
            )
        };
        let (class_token, positions) =
            (tokens("cls_token", 1), tokens("position_embeddings", 1 + grid * grid));
        let patches = ConvSettings::new([3, width], Filter::square(PATCH, PATCH, 0));
        Self {
            architecture,
            projection: Conv::new(variables, "embeddings.patch_embeddings.projection", patches),
            class_token,
            positions,
            blocks: (0..depth)
                .map(|index| {
                    TransformerBlock::new(
                        variables,
                        &format!("encoder.layer.{index}"),
                        [width, heads],
                        BLOCK,
                    )
                })
                .collect(),
            norm: LayerNorm::new(variables, "layernorm", width, BLOCK.epsilon),
        }
    }

    /// Traces each patch's last token, in the patches' grid, for frames from 0 to 1.
    ///
    /// The position embeddings are read from `variables` now, and resized on the host.
    pub fn forward<'t>(&self, variables: &Variables, frames: Tensor<'t>) -> Tensor<'t> {
        let patches = self.projection.forward(as_in_imagenet(frames));
        let grid = patches.shape().extent();
        let embeddings = self.embeddings(variables, grid);
        let (count, width) = embeddings.dim();
        let embeddings = frames.trace().data([1, 1, count, width], embeddings);
        let tokens = patches.shift_pixels(1, [1, count]).add_bias(embeddings);
        let tokens = self.blocks.iter().fold(tokens, |x, block| block.forward(x));
        self.norm.forward(tokens).shift_pixels(-1, grid)
    }

    /// What is added to each token, the class token first.
    fn embeddings(&self, variables: &Variables, [height, width]: [usize; 2]) -> Array2<f32> {
        let (side, positions): (_, &Array4<f32>) =
            (self.architecture.grid, &variables[self.positions]);
        let mut embeddings = Array2::zeros((1 + height * width, self.architecture.width));
        let class =
            &variables[self.class_token].slice(s![0, 0, 0, ..]) + &positions.slice(s![0, 0, 0, ..]);
        embeddings.row_mut(0).assign(&class);
        for (patch, mut embedding) in embeddings.rows_mut().into_iter().skip(1).enumerate() {
            for (y, down) in bicubic_taps(patch / width, height, side) {
                for (x, across) in bicubic_taps(patch % width, width, side) {
                    embedding.scaled_add(
                        down * across,
                        &positions.slice(s![0, 0, 1 + y * side + x, ..]),
                    );
                }
            }
        }
        embeddings
    }
}

/// The four of `from` samples that make sample `at` of `to`, and their weights: Keys's cubic with
/// PyTorch's slope of -0.75, and without antialiasing.
fn bicubic_taps(at: usize, to: usize, from: usize) -> [(usize, f32); 4] {
    const SLOPE: f64 = -0.75;
    let centre = (at as f64 + 0.5) * from as f64 / to as f64 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let tap = centre.floor() + offset;
        let weight = match (tap - centre).abs() {
            gap if gap <= 1.0 => ((SLOPE + 2.0) * gap - (SLOPE + 3.0)) * gap * gap + 1.0,
            gap => SLOPE * (((gap - 5.0) * gap + 8.0) * gap - 4.0),
        };
        ((tap.max(0.0) as usize).min(from - 1), weight as f32)
    })
}
