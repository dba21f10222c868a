//! The method `dino`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{Format, Size};
use crate::graph::{MAX_TOKENS, Shape, Tensor, Variables};
use crate::models::dino::{self, Architecture, PATCH};
use crate::pipeline::{
    Defaults, Extractor, Imported, Method, Outputs, Published, PublishedFile, Scorer, Signal,
    SignalKind, WeightsFile,
};
use crate::scorers::Patches;
use crate::{Error, Result};

/// Pretrained DINOv2 patches, for objects that should not be there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dino {}

impl Method for Dino {
    fn name(&self) -> &'static str {
        "dino"
    }

    fn about(&self) -> &'static str {
        "Pretrained DINOv2 patches, for objects that should not be there"
    }

    fn describe(&self) -> String {
        "DINOv2-small".into()
    }

    fn defaults(&self) -> Defaults {
        Defaults { size: Size::new(448, 252), schedule: None, components: 0, scorers: &["patches"] }
    }

    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        vec![Arc::new(Patches {
            signal: Signal::new("object", SignalKind::Object),
            smoothing: [1.0, 2.0, 1.0],
        })]
    }

    fn nearest_size(&self, size: Size) -> Size {
        let step = PATCH as u32;
        let whole = |side: u32| ((side + step / 2) / step).clamp(1, Size::MAX_SIDE / step) * step;
        Size::new(whole(size.width), whole(size.height))
    }

    fn check(&self, format: Format) -> Result<()> {
        let patches = format.shape(1).pixels() / PATCH.pow(2);
        if format.size == self.nearest_size(format.size) && patches < MAX_TOKENS {
            return Ok(());
        }
        let range = format!("multiples of {PATCH} that make under {MAX_TOKENS} patches");
        Err(Error::Setting { what: "the size for dino", value: format.size.to_string(), range })
    }

    fn declare(&self, variables: &mut Variables, _: Shape, _: usize) -> Result<Arc<dyn Extractor>> {
        Ok(Arc::new(dino::Dino::new(variables, Architecture::SMALL)))
    }

    fn published(&self) -> Option<Published> {
        Some(Published {
            name: "facebook/dinov2-small",
            revision: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            weights: PublishedFile {
                bytes: 88_249_960,
                sha256: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            },
            tokenizer: None,
        })
    }

    fn import(&self, file: &WeightsFile) -> Option<Result<Imported>> {
        let of_relatives = ["encoder.layer.12.", "embeddings.register_tokens"];
        Imported::as_published(*self, file, "embeddings.cls_token", &of_relatives)
    }
}

impl Extractor for dino::Dino {
    fn forward<'t>(&self, variables: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        let patches = self.forward(variables, frames).unit_length();
        Outputs { patches: Some(patches), ..Outputs::new(patches.mean_of_pixels().unit_length()) }
    }
}
