//! The method `resnet`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::Size;
use crate::graph::{Activation, Shape, Tensor, Variables};
use crate::models::resnet;
use crate::pipeline::{
    Defaults, Extractor, Imported, Method, Outputs, Published, PublishedFile, Scorer, Signal,
    WeightsFile,
};
use crate::scorers::{Health, Patches};

/// These keep the logarithms of a channel that is all but silent, or all but constant, from swinging with
/// each device's rounding.
const LEAST_MEAN: f64 = 0.01;
const LEAST_VARIANCE: f64 = 0.0005;

/// Pretrained ResNet-18 features, for camera faults, the light and the kind of a scene.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResNet {}

impl Method for ResNet {
    fn name(&self) -> &'static str {
        "resnet"
    }

    fn about(&self) -> &'static str {
        "Pretrained ResNet-18 features, for camera faults, the light and the kind of a scene"
    }

    fn describe(&self) -> String {
        "ResNet-18".into()
    }

    fn defaults(&self) -> Defaults {
        Defaults {
            size: Size::new(224, 126),
            schedule: None,
            components: 0,
            scorers: &["health", "knn"],
        }
    }

    fn scorers(&self) -> Vec<Arc<dyn Scorer>> {
        // ResNet's cells are centred on their corners, which these weights undo.
        let patches = Patches { signal: Signal::UNFAMILIAR, smoothing: [0.0, 1.0, 1.0] };
        vec![Arc::new(patches), Arc::new(Health::default())]
    }

    fn declare(&self, variables: &mut Variables, _: Shape, _: usize) -> Result<Arc<dyn Extractor>> {
        Ok(Arc::new(resnet::ResNet::new(variables)))
    }

    fn published(&self) -> Option<Published> {
        Some(Published {
            name: "timm/resnet18.a1_in1k",
            revision: "491b427b45c94c7fb0e78b5474cc919aff584bbf",
            weights: PublishedFile {
                bytes: 46_807_446,
                sha256: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
            },
            tokenizer: None,
        })
    }

    fn import(&self, file: &WeightsFile) -> Option<Result<Imported>> {
        Imported::as_published(*self, file, "conv1.weight", &["layer1.2.", "layer1.0.se."])
    }
}

impl Extractor for resnet::ResNet {
    fn forward<'t>(&self, _: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        let resnet::Maps { stem, first, second, third } = self.forward(frames);
        let [early, late] = [stem, third].map(|map| map.mean_of_pixels().unit_length());
        Outputs {
            patches: Some(third.unit_length()),
            statistics: [stem, first, second, third].into_iter().flat_map(log_moments).collect(),
            ..Outputs::new(early.join(late))
        }
    }
}

/// The logarithms of each channel's mean and standard deviation. A fault multiplies these, so it moves
/// their logarithms alike in any scene.
fn log_moments<'t>(map: Tensor<'t>) -> [Tensor<'t>; 2] {
    let mean = map.mean_of_pixels();
    let variance = (map * map).mean_of_pixels() + -1.0 * (mean * mean);
    let log = |moment: Tensor<'t>, least| {
        let least = map.trace().constant(Shape::vector(map.shape().channels), least);
        moment.add_bias(least).activate(Activation::Log)
    };
    [log(mean, LEAST_MEAN), 0.5 * log(variance.activate(Activation::Relu), LEAST_VARIANCE)]
}
