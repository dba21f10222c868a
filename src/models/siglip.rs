//! SigLIP (Zhai et al. 2023), with transformers' names: two transformers that put frames and texts
//! into one space. They only run forward.

use ndarray::{Array3, s};
use serde::{Deserialize, Serialize};

use super::in_colour;
use crate::graph::{Activation, Filter, Init, Role, Shape, Tensor, Variable, Variables};
use crate::nn::{
    BlockSettings, Conv, ConvSettings, FeedForward, LayerNorm, Linear, TransformerBlock,
};

const BLOCK: BlockSettings = BlockSettings {
    norms: ["layer_norm1", "layer_norm2"],
    projections: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"],
    gains: None,
    activation: Activation::GeluTanh,
    epsilon: 1e-6,
};
const EMBEDDING: Init = Init::Normal { mean: 0.0, deviation: 0.02 };

/// The sizes of both towers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    /// The channels of a token, and of an embedding.
    pub width: usize,
    /// The number of blocks in each tower.
    pub depth: usize,
    /// The heads of each block's attention.
    pub heads: usize,
    /// The side of the square of pixels that makes one token.
    pub patch: usize,
    /// The patches along each side of a frame.
    pub grid: usize,
    /// The number of tokens that every text is padded to.
    pub text_tokens: usize,
    /// The number of distinct tokens of text.
    pub vocabulary: usize,
}

impl Architecture {
    /// `google/siglip-base-patch16-224`.
    pub const BASE: Self = Self {
        width: 768,
        depth: 12,
        heads: 12,
        patch: 16,
        grid: 14,
        text_tokens: 64,
        vocabulary: 32_000,
    };
}

/// The tower for frames.
#[derive(Clone, Debug)]
pub struct ImageTower {
    projection: Conv,
    encoder: Encoder,
    head: PoolingHead,
}

impl ImageTower {
    /// Declares the tower.
    pub fn new(variables: &mut Variables, architecture: Architecture) -> Self {
        let Architecture { width, patch, grid, .. } = architecture;
        let patches = ConvSettings::new([3, width], Filter::square(patch, patch, 0));
        Self {
            projection: Conv::new(variables, "vision_model.embeddings.patch_embedding", patches),
            encoder: Encoder::new(
                variables,
                ["vision_model", "post_layernorm"],
                architecture,
                [grid; 2],
            ),
            head: PoolingHead::new(variables, architecture),
        }
    }

    /// Traces each frame's embedding, for frames from -1 to 1.
    pub fn forward<'t>(&self, variables: &Variables, frames: Tensor<'t>) -> Tensor<'t> {
        let patches = self.projection.forward(in_colour(frames));
        self.head.forward(variables, self.encoder.forward(variables, patches))
    }
}

/// The tower for texts.
#[derive(Clone, Debug)]
pub struct TextTower {
    vocabulary: Variable,
    encoder: Encoder,
    head: Linear,
}

impl TextTower {
    /// Declares the tower.
    pub fn new(variables: &mut Variables, architecture: Architecture) -> Self {
        let Architecture { width, text_tokens, vocabulary, .. } = architecture;
        let name = "text_model.embeddings.token_embedding.weight";
        Self {
            vocabulary: variables.declare(name, [vocabulary, 1, 1, width], Role::Matrix, EMBEDDING),
            encoder: Encoder::new(
                variables,
                ["text_model", "final_layer_norm"],
                architecture,
                [1, text_tokens],
            ),
            head: Linear::new(variables, "text_model.head", [width; 2]),
        }
    }

    /// The input for one text's token ids, or `None` if they are too many or one is unknown.
    ///
    /// The last id, which ends the text, also pads it.
    pub fn look_up(&self, variables: &Variables, ids: &[u32]) -> Option<Array3<f32>> {
        let (table, [_, length]) = (&variables[self.vocabulary], self.encoder.extent);
        let padded = ids.iter().chain(std::iter::repeat(ids.last()?)).take(length);
        let rows: Vec<_> = padded.map(|&id| id as usize).collect();
        let fits = ids.len() <= length && rows.iter().all(|&row| row < table.dim().0);
        fits.then(|| {
            table.slice(s![.., 0, .., ..]).select(ndarray::Axis(0), &rows).permuted_axes([1, 0, 2])
        })
    }

    /// Traces each text's embedding, from a batch of what [`look_up`](Self::look_up) gives.
    pub fn forward<'t>(&self, variables: &Variables, tokens: Tensor<'t>) -> Tensor<'t> {
        let last = 1 - tokens.shape().frame_pixels().cast_signed();
        self.head.forward(self.encoder.forward(variables, tokens).shift_pixels(last, [1, 1]))
    }
}

/// What the towers have in common: learned positions, the blocks and a last norm.
#[derive(Clone, Debug)]
struct Encoder {
    /// The height and width of the tokens.
    extent: [usize; 2],
    positions: Variable,
    blocks: Vec<TransformerBlock>,
    norm: LayerNorm,
}

impl Encoder {
    fn new(
        variables: &mut Variables,
        [tower, norm]: [&str; 2],
        Architecture { width, depth, heads, .. }: Architecture,
        extent: [usize; 2],
    ) -> Self {
        let name = format!("{tower}.embeddings.position_embedding.weight");
        let positions =
            variables.declare(name, [extent[0] * extent[1], 1, 1, width], Role::Matrix, EMBEDDING);
        let block = |index| {
            TransformerBlock::new(
                variables,
                &format!("{tower}.encoder.layers.{index}"),
                [width, heads],
                BLOCK,
            )
        };
        let blocks = (0..depth).map(block).collect();
        let norm = LayerNorm::new(variables, &format!("{tower}.{norm}"), width, BLOCK.epsilon);
        Self { extent, positions, blocks, norm }
    }

    fn forward<'t>(&self, variables: &Variables, tokens: Tensor<'t>) -> Tensor<'t> {
        let ([height, width], positions) = (self.extent, &variables[self.positions]);
        let positions =
            tokens.trace().data([1, height, width, positions.dim().3], positions.iter().copied());
        let tokens =
            self.blocks.iter().fold(tokens.add_bias(positions), |x, block| block.forward(x));
        self.norm.forward(tokens)
    }
}

/// Attention from one learned query to all of a frame's tokens.
#[derive(Clone, Debug)]
struct PoolingHead {
    probe: Variable,
    /// The weights and the biases for the query, the keys and the values, one after another.
    projections: [Variable; 2],
    output: Linear,
    norm: LayerNorm,
    feed_forward: FeedForward,
    heads: usize,
}

impl PoolingHead {
    fn new(variables: &mut Variables, Architecture { width, heads, .. }: Architecture) -> Self {
        let name = |part| format!("vision_model.head.{part}");
        let mut declare =
            |part, shape: [usize; 4], role| variables.declare(name(part), shape, role, EMBEDDING);
        Self {
            probe: declare("probe", [1, 1, 1, width], Role::Tokens),
            projections: [
                declare("attention.in_proj_weight", [3 * width, 1, 1, width], Role::Matrix),
                declare("attention.in_proj_bias", [1, 1, 1, 3 * width], Role::Vector),
            ],
            output: Linear::new(variables, &name("attention.out_proj"), [width; 2]),
            norm: LayerNorm::new(variables, &name("layernorm"), width, BLOCK.epsilon),
            feed_forward: FeedForward::new(variables, &name("mlp"), width, BLOCK.activation),
            heads,
        }
    }

    fn forward<'t>(&self, variables: &Variables, tokens: Tensor<'t>) -> Tensor<'t> {
        let (trace, width) = (tokens.trace(), tokens.shape().channels);
        let project = |x: Tensor<'t>, third: usize| {
            let rows = third * width..(third + 1) * width;
            let weights = variables[self.projections[0]].slice(s![rows.clone(), .., .., ..]);
            let bias = variables[self.projections[1]].slice(s![.., .., .., rows]);
            x.mix_channels(trace.data([width, 1, 1, width], weights.iter().copied()))
                .add_bias(trace.data(Shape::vector(width), bias.iter().copied()))
        };
        // Attention takes a query for each token, so each gets the same one and only the first is kept.
        let queries = (0.0 * tokens).add_bias(project(trace.variable(self.probe), 0));
        let attended = queries.attend(project(tokens, 1), project(tokens, 2), self.heads);
        let x = self.output.forward(attended.shift_pixels(0, [1, 1]));
        self.feed_forward.forward(self.norm.forward(x)) + x
    }
}
