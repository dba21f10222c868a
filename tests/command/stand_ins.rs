//! Files like the published ones, with random weights, for tests that can do without the downloads.

use oddroad::graph::{Role, Variables};
use oddroad::models::resnet::ResNet;
use oddroad::models::siglip::{Architecture, ImageTower, TextTower};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use crate::workspace::Workspace;

pub const OFFLINE: [(&str, &str); 2] = [("HF_HUB_CACHE", "hub"), ("HF_HUB_OFFLINE", "1")];

/// The variables under PyTorch's shapes, and the first once more under each of the `extra` names.
fn file(mut variables: Variables, extra: &[&str]) -> Vec<u8> {
    variables.draw(&variables.parameters(""), &mut ChaCha8Rng::seed_from_u64(0));
    let tensor = |variable| {
        let (shape, values) = (variables.shape(variable), variables[variable].as_slice().unwrap());
        let shape = match variables.role(variable) {
            Role::Filter => vec![shape.batch, shape.channels, shape.height, shape.width],
            Role::Matrix => vec![shape.batch, shape.channels],
            Role::Tokens => vec![1, shape.width, shape.channels],
            _ => vec![shape.channels],
        };
        TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values)).unwrap()
    };
    let first = variables.all().next().unwrap();
    let named = variables
        .all()
        .map(|it| (variables.name(it), it))
        .chain(extra.iter().map(|&name| (name, first)));
    safetensors::serialize(named.map(|(name, variable)| (name, tensor(variable))), None).unwrap()
}

/// A file like timm's, with one more tensor of this name.
pub fn random_resnet(extra: &str) -> Vec<u8> {
    let mut variables = Variables::new();
    ResNet::new(&mut variables);
    file(variables, &[extra])
}

/// Writes `siglip/model.safetensors` for frames of 16x16, and a tokenizer of letters beside it.
pub fn write_small_siglip(workspace: &Workspace) {
    let towers = Architecture {
        width: 32,
        depth: 1,
        heads: 1,
        patch: 4,
        grid: 4,
        text_tokens: 96,
        vocabulary: 30,
    };
    let mut variables = Variables::new();
    ImageTower::new(&mut variables, towers);
    TextTower::new(&mut variables, towers);
    workspace.write("siglip/model.safetensors", file(variables, &[]));

    let pieces = ["</s>", "<unk>", " ", ","]
        .map(String::from)
        .into_iter()
        .chain(('a'..='z').map(String::from));
    let tokenizer = json!({
        "version": "1.0",
        "added_tokens": [],
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}],
            "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {"</s>": {"id": "</s>", "ids": [0], "tokens": ["</s>"]}},
        },
        "model": {"type": "Unigram", "unk_id": 1, "vocab": Vec::from_iter(pieces.map(|piece| (piece, -1.0)))},
    });
    workspace.write("siglip/tokenizer.json", tokenizer.to_string());
}
