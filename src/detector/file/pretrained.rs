//! The published weights of ResNet-18 and DINOv2-small, whose names and layouts are ours too.

use super::read_network;
use super::tensors::{Reader, Refusal};
use crate::detector::{Method, Network, Settings, Weights};

const REMEDY: &str = "give a model from `oddroad train`, a converted GANomaly generator, or the \
    model.safetensors of timm/resnet18.a1_in1k or facebook/dinov2-small";

pub fn network(file: &Reader) -> Result<Weights, Refusal> {
    // A larger relative has all of these tensors and more, and would give other features.
    let (method, beyond) = match (file.shape("conv1.weight"), file.shape("embeddings.cls_token")) {
        (Some(_), _) => (Method::Resnet, ["layer1.2.", "layer1.0.se."]),
        (_, Some(_)) => (Method::Dino, ["encoder.layer.12.", "embeddings.register_tokens"]),
        _ => return Err(Refusal("it holds tensors of an unknown network".into(), REMEDY)),
    };
    let settings = Settings::new(method);
    let mut network = Network::new(&settings, 0).map_err(|error| Refusal::of(&error, REMEDY))?;
    let other = file.names().any(|name| beyond.iter().any(|part| name.starts_with(part)));
    if other || read_network(file, &mut network.variables, |name| Some(name.into())).is_err() {
        return Err(Refusal(
            format!("it is not the {method} network that oddroad runs, in f32"),
            REMEDY,
        ));
    }
    // Nothing of a user's has been fitted, so any frame may calibrate.
    let fingerprints = Some([].into());
    Ok(Weights { settings, network, classes: vec![], steps: 0, fitted_frames: 0, fingerprints })
}
