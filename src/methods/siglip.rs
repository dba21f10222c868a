//! The method `siglip`.

use std::sync::Arc;

use ndarray::Array3;
use serde::{Deserialize, Serialize};

use crate::data::{Format, Size};
use crate::error::within;
use crate::graph::{Shape, Tensor, Variables};
use crate::models::siglip::{Architecture, ImageTower, TextTower};
use crate::pipeline::{
    Defaults, Extractor, Imported, Method, Outputs, Published, PublishedFile, Scorer, TextEncoder,
    WeightsFile,
};
use crate::scorers::Conditions;
use crate::{Error, Result};

/// The channels of one head of attention, which a file of weights does not show.
const HEAD: usize = 64;

/// Pretrained SigLIP embeddings, for weather and other conditions that are described in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SigLip {
    /// The sizes of the towers. Only those of [`Architecture::BASE`] are downloaded.
    pub towers: Architecture,
}

impl Default for SigLip {
    fn default() -> Self {
        Self { towers: Architecture::BASE }
    }
}

impl Method for SigLip {
    fn name(&self) -> &'static str {
        "siglip"
    }

    fn about(&self) -> &'static str {
        "Pretrained SigLIP embeddings, for weather and other conditions that are described in words"
    }

    fn describe(&self) -> String {
        "SigLIP".into()
    }

    fn defaults(&self) -> Defaults {
        let side = self.towers.patch.saturating_mul(self.towers.grid) as u32;
        Defaults {
            size: Size::new(side, side),
            schedule: None,
            components: 0,
            scorers: &["conditions"],
        }
    }

    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        vec![Arc::new(Conditions::default())]
    }

    /// The network sees much less of the weather at any size but its own.
    fn nearest_size(&self, _: Size) -> Size {
        self.defaults().size
    }

    fn check(&self, format: Format) -> Result<()> {
        let Architecture { width, depth, heads, patch, grid, text_tokens, vocabulary } =
            self.towers;
        let sizes = [
            (width, 1024),
            (depth, 24),
            (heads, 16),
            (patch, 32),
            (grid, 32),
            (text_tokens, 256),
            (vocabulary, 1 << 18),
        ];
        sizes
            .into_iter()
            .try_for_each(|(size, most)| within("a size of SigLIP's towers", size, 1..=most))?;
        if format.size == self.defaults().size {
            return Ok(());
        }
        let range = self.defaults().size.to_string();
        Err(Error::Setting { what: "the size for siglip", value: format.size.to_string(), range })
    }

    fn declare(&self, variables: &mut Variables, _: Shape, _: usize) -> Result<Arc<dyn Extractor>> {
        Ok(Arc::new(ImageTower::new(variables, self.towers)))
    }

    fn declare_text_encoder(&self, variables: &mut Variables) -> Option<Box<dyn TextEncoder>> {
        Some(Box::new(TextTower::new(variables, self.towers)))
    }

    fn keeps_known_frames(&self) -> bool {
        false
    }

    fn rounds_weights(&self) -> bool {
        true
    }

    fn published(&self) -> Option<Published> {
        (self.towers == Architecture::BASE).then_some(Published {
            name: "google/siglip-base-patch16-224",
            revision: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            weights: PublishedFile {
                bytes: 812_672_320,
                sha256: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
            },
            tokenizer: Some(PublishedFile {
                bytes: 2_399_357,
                sha256: "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
            }),
        })
    }

    fn import(&self, file: &WeightsFile) -> Option<Result<Imported>> {
        let side = |name: &str, axis: usize| file.shapes.get(name)?.get(axis).copied();
        let width = side("vision_model.head.probe", 2)?;
        let towers = Architecture {
            width,
            depth: (0..)
                .take_while(|it| file.has(&format!("vision_model.encoder.layers.{it}.")))
                .count(),
            heads: width.div_ceil(HEAD),
            patch: side("vision_model.embeddings.patch_embedding.weight", 2)?,
            grid: side("vision_model.embeddings.position_embedding.weight", 0)?.isqrt(),
            text_tokens: side("text_model.embeddings.position_embedding.weight", 0)?,
            vocabulary: side("text_model.embeddings.token_embedding.weight", 0)?,
        };
        Some(Ok(Imported { method: Arc::new(Self { towers }), format: None, layers: None }))
    }
}

impl Extractor for ImageTower {
    fn pixel_range(&self) -> [f64; 2] {
        [-1.0, 1.0]
    }

    fn forward<'t>(&self, variables: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        Outputs::new(self.forward(variables, frames).unit_length())
    }
}

impl TextEncoder for TextTower {
    fn look_up(&self, variables: &Variables, ids: &[u32]) -> Option<Array3<f32>> {
        self.look_up(variables, ids)
    }

    fn forward<'t>(&self, variables: &Variables, tokens: Tensor<'t>) -> Tensor<'t> {
        self.forward(variables, tokens)
    }
}
