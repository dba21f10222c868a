//! The method `resnet`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::Size;
use crate::graph::{Shape, Tensor, Variables};
use crate::models::resnet;
use crate::pipeline::{
    Defaults, Evidence, Extractor, Imported, Method, Outputs, Published, Scorer, WeightsFile,
};
use crate::scorers::Patches;

/// Pretrained ResNet-18 features, for the light, weather and kind of a scene.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResNet {}

impl Method for ResNet {
    fn name(&self) -> &'static str {
        "resnet"
    }

    fn about(&self) -> &'static str {
        "Pretrained ResNet-18 features, for the light, weather and kind of a scene"
    }

    fn describe(&self) -> String {
        "ResNet-18".into()
    }

    fn defaults(&self) -> Defaults {
        Defaults { size: Size::new(224, 126), schedule: None, components: 0, scorers: &["knn"] }
    }

    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        // ResNet's cells are centred on their corners, which these weights undo.
        vec![Arc::new(Patches { name: Evidence::UNFAMILIAR, smoothing: [0.0, 1.0, 1.0] })]
    }

    fn declare(&self, variables: &mut Variables, _: Shape, _: usize) -> Result<Arc<dyn Extractor>> {
        Ok(Arc::new(resnet::ResNet::new(variables)))
    }

    fn published(&self) -> Option<Published> {
        Some(Published {
            name: "timm/resnet18.a1_in1k",
            revision: "491b427b45c94c7fb0e78b5474cc919aff584bbf",
            bytes: 46_807_446,
            sha256: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        })
    }

    fn import(&self, file: &WeightsFile) -> Option<Result<Imported>> {
        Imported::as_published(*self, file, "conv1.weight", &["layer1.2.", "layer1.0.se."])
    }
}

impl Extractor for resnet::ResNet {
    fn forward<'t>(&self, _: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        let resnet::Maps { stem, third } = self.forward(frames);
        let [first, second] = [stem, third].map(|map| map.mean_of_pixels().unit_length());
        Outputs { patches: Some(third.unit_length()), ..Outputs::new(first.join(second)) }
    }
}
