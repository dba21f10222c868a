//! ResNet-18 against timm, and DINOv2 and SigLIP against transformers.

use oddroad::graph::{Feed, Graph, Tensor, Trace, Variables};
use oddroad::models::dino::{Architecture, Dino};
use oddroad::models::resnet::ResNet;
use oddroad::models::siglip::{self, ImageTower, TextTower};
use oddroad::pipeline::Method;
use oddroad::{Device, Weights, methods};

use crate::compare::{assert_close, gpu, reference};
use crate::fixture::Fixture;

/// Traces a network on the fixture's frames, and returns the graph with their bytes.
fn on_frames(
    [height, width]: [usize; 2],
    variables: &Variables,
    network: impl for<'t> Fn(Tensor<'t>) -> Vec<Tensor<'t>>,
) -> (Graph, Vec<u8>) {
    let trace = Trace::new(variables);
    let graph = trace.finish(&network(trace.frames([1, height, width, 3], [0.0, 1.0]))).unwrap();
    let byte = |index: usize| {
        let (y, x, channel) = (index / 3 / width, index / 3 % width, index % 3);
        (x * x / 9 + y * (5 + channel) + x * y / 7 + 60 * channel) as u8
    };
    (graph, (0..3 * height * width).map(byte).collect())
}

fn assert_outputs(names: &[&str], variables: &Variables, (graph, frames): (Graph, Vec<u8>)) {
    let fixture = Fixture::open("pretrained");
    for device in [gpu(), Device::Cpu] {
        let outputs =
            device.compile(&graph, variables).unwrap().run(&[Feed::Bytes(&frames)]).unwrap();
        for (name, output) in names.iter().zip(outputs) {
            assert_close(&format!("{name} on {device}"), &output, &fixture.get(name), 1e-4);
        }
    }
}

fn published(method: impl Method) -> Weights {
    Weights::pretrained(&method).unwrap()
}

/// Its positions are learned on a grid of 4x4, so one axis grows and the other shrinks.
#[test]
fn a_small_transformer_matches_transformers() {
    let (fixture, mut variables) = (Fixture::open("pretrained"), Variables::new());
    let dino = Dino::new(&mut variables, Architecture { width: 8, depth: 2, heads: 2, grid: 4 });
    fixture.load("small", &mut variables);
    let (graph, frames) =
        on_frames([42, 98], &variables, |frames| vec![dino.forward(&variables, frames)]);
    let exact = reference(&graph, &variables).run(&[Feed::Bytes(&frames)]).unwrap();
    // The positions are resized in `f32` on both sides.
    assert_close("the tokens", &exact[0], &fixture.get("small_tokens"), 2e-6);
    assert_outputs(&["small_tokens"], &variables, (graph, frames));
}

#[test]
#[ignore = "needs a download"]
fn downloaded_resnet_matches_timm() {
    let (resnet, weights) = (ResNet::new(&mut Variables::new()), published(methods::ResNet {}));
    let traced = on_frames([45, 70], weights.variables(), |frames| {
        let maps = resnet.forward(frames);
        vec![maps.stem.mean_of_pixels(), maps.third]
    });
    assert_outputs(&["resnet_stem", "resnet_third"], weights.variables(), traced);
}

#[test]
#[ignore = "needs a download"]
fn downloaded_dino_matches_transformers() {
    let (dino, weights) =
        (Dino::new(&mut Variables::new(), Architecture::SMALL), published(methods::Dino {}));
    let traced =
        on_frames([42, 98], weights.variables(), |it| vec![dino.forward(weights.variables(), it)]);
    assert_outputs(&["dino_tokens"], weights.variables(), traced);
}

/// Traces an image tower on frames from 0 to 1.
fn embedding<'t>(tower: &ImageTower, variables: &Variables, frames: Tensor<'t>) -> Vec<Tensor<'t>> {
    let centred = (2.0 * frames).add_bias(frames.trace().constant([1, 1, 1, 3], -1.0));
    vec![tower.forward(variables, centred)]
}

#[test]
fn both_towers_of_a_small_siglip_match_transformers() {
    let (fixture, mut variables) = (Fixture::open("pretrained"), Variables::new());
    let small = siglip::Architecture {
        width: 8,
        depth: 2,
        heads: 2,
        patch: 4,
        grid: 3,
        text_tokens: 6,
        vocabulary: 10,
    };
    let (image, text) =
        (ImageTower::new(&mut variables, small), TextTower::new(&mut variables, small));
    fixture.load("siglip", &mut variables);
    let (graph, frames) = on_frames([12, 12], &variables, |it| embedding(&image, &variables, it));
    let exact = reference(&graph, &variables).run(&[Feed::Bytes(&frames)]).unwrap();
    assert_close("the frame's embedding", &exact[0], &fixture.get("small_frame"), 2e-7);
    assert_outputs(&["small_frame"], &variables, (graph, frames));

    let (trace, tokens) =
        (Trace::new(&variables), text.look_up(&variables, &[5, 9, 2, 1]).unwrap());
    let graph =
        trace.finish(&[text.forward(&variables, trace.data([1, 1, 6, 8], tokens))]).unwrap();
    for device in [gpu(), Device::Cpu] {
        let outputs = device.compile(&graph, &variables).unwrap().run(&[]).unwrap();
        assert_close("the text's embedding", &outputs[0], &fixture.get("small_text"), 1e-4);
    }
    assert!([&[1; 7][..], &[10, 1], &[]].iter().all(|ids| text.look_up(&variables, ids).is_none()));
}

#[test]
#[ignore = "needs a download"]
fn downloaded_siglip_matches_transformers() {
    let weights = published(methods::SigLip::default());
    let tower = ImageTower::new(&mut Variables::new(), siglip::Architecture::BASE);
    let traced =
        on_frames([224, 224], weights.variables(), |it| embedding(&tower, weights.variables(), it));
    assert_outputs(&["siglip_frame"], weights.variables(), traced);

    let texts =
        ["a photo of a road in the rain", "  Two CYCLISTS (at night), near a café — 50% wet! ☃"]
            .map(String::from);
    let expected = Fixture::open("pretrained").get("siglip_texts");
    for device in [gpu(), Device::Cpu] {
        let found = weights.embed_texts(&device, &texts).unwrap();
        let found = ndarray::Array4::from_shape_fn((2, 1, 1, 768), |(text, _, _, at)| {
            found[&texts[text]][at]
        });
        assert_close(&format!("the texts on {device}"), &found, &expected, 1e-4);
    }
}
