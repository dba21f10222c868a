//! Altered files are read or refused. None causes a panic, or a score that is not a number.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use oddroad::data::{Mask, read_idx_images, read_idx_labels, read_image};
use oddroad::demo::Condition;
use oddroad::split::Labels;
use oddroad::{Detector, Device, Weights};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::scenes;

const MODEL: &[u8] = include_bytes!("../models/ganomaly.safetensors");

/// Bytes to overwrite, and perhaps where to cut.
type Edits = (Vec<(Index, u8)>, Option<Index>);

fn edits() -> impl Strategy<Value = Edits> {
    (prop::collection::vec(any::<(Index, u8)>(), 1..4), prop::option::weighted(0.2, any::<Index>()))
}

/// Only the first `reach` bytes are overwritten.
fn edited(bytes: &[u8], reach: usize, (changes, cut): &Edits) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let reach = reach.min(bytes.len());
    changes.iter().for_each(|(at, byte)| bytes[at.index(reach)] = *byte);
    bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
    bytes
}

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

type Tensors = BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>;

/// The model after a change, with a checksum that matches it.
fn forged(change: impl FnOnce(&mut Value, &mut Tensors)) -> Vec<u8> {
    let metadata = SafeTensors::read_metadata(MODEL).unwrap().1.metadata().clone().unwrap();
    let mut header: Value = serde_json::from_str(&metadata["oddroad"]).unwrap();
    let tensors = SafeTensors::deserialize(MODEL).unwrap().tensors().into_iter();
    let mut tensors: Tensors = tensors
        .map(|(name, it)| (name, (it.dtype(), it.shape().into(), it.data().into())))
        .collect();
    tensors.remove("checksum");
    change(&mut header, &mut tensors);
    let mut sum = crc32fast::Hasher::new();
    sum.update(header.to_string().as_bytes());
    tensors.values().for_each(|tensor| sum.update(&tensor.2));
    tensors.insert("checksum".into(), (Dtype::U32, vec![], sum.finalize().to_le_bytes().into()));
    let views = tensors
        .iter()
        .map(|(name, it)| (name, TensorView::new(it.0, it.1.clone(), &it.2).unwrap()));
    safetensors::serialize(views, Some(HashMap::from([("oddroad".into(), header.to_string())])))
        .unwrap()
}

/// Returns whether it gave any score.
fn opens_or_is_refused(model: &[u8]) -> bool {
    let (file, frames) = (saved(model), scenes(Condition::Clear, 0, 1));
    Weights::load(&file).ok();
    let Ok(mut detector) = Detector::load(&file) else { return false };
    let scores = detector.summary().scorers.into_iter().flat_map(|scorer| {
        let chosen = detector.set_scorer(scorer);
        chosen.and_then(|()| detector.score(&Device::Cpu, &frames)).unwrap_or_default()
    });
    scores.inspect(|score| assert!(score.score.is_finite())).count() > 0
}

#[test]
fn a_score_that_overflows_is_an_error_and_never_normal() {
    assert!(opens_or_is_refused(&forged(|_, _| {})));
    let overflowing = forged(|_, tensors| {
        let weights = &mut tensors.get_mut("first.0.weight").unwrap().2;
        *weights = f32::MAX.to_le_bytes().repeat(weights.len() / 4);
    });
    let (mut detector, frames) =
        (Detector::load(saved(&overflowing)).unwrap(), scenes(Condition::Snow, 0, 1));
    for scorer in ["knn", "svm", "latent"] {
        detector.set_scorer(scorer).unwrap();
        for device in [Device::Cpu, Device::gpu().unwrap()] {
            assert!(
                detector
                    .score(&device, &frames)
                    .unwrap_err()
                    .to_string()
                    .contains("gave a score of")
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn model_bytes(edits in edits(), reach in select(&[16, 6000, usize::MAX])) {
        opens_or_is_refused(&edited(MODEL, reach, &edits));
    }

    #[test]
    fn model_settings(
        at: Index,
        value in select(vec![json!(0), json!(1), json!(3), json!(-1), json!(1e300), json!(u64::MAX),
            json!(null), json!(true), json!("dino"), json!("classifier"), json!("patches")]),
    ) {
        opens_or_is_refused(&forged(|header, _| **at.get_mut(&mut leaves(header)) = value));
    }

    #[test]
    fn model_tensors(at: Index, edits in edits(), change in 0..4) {
        opens_or_is_refused(&forged(|_, tensors| {
            let name = tensors.keys().nth(at.index(tensors.len())).unwrap().clone();
            let (dtype, mut shape, mut bytes) = tensors.remove(&name).unwrap();
            match change {
                0 => return,
                1 => shape.reverse(),
                2 => (shape, bytes) = (vec![0], vec![]),
                _ if bytes.is_empty() => {}
                _ => bytes = edited(&bytes, usize::MAX, &(edits.0, None)),
            }
            tensors.insert(name, (dtype, shape, bytes));
        }));
    }

    #[test]
    fn idx_files(edits in edits()) {
        let images = [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6];
        read_idx_images(saved(&edited(&images, 99, &edits)).path()).ok();
        read_idx_labels(saved(&edited(&[0, 0, 8, 1, 0, 0, 0, 2, 7, 9], 99, &edits)).path()).ok();
    }

    #[test]
    fn label_files(edits in edits(), at: Index, value in select(vec![json!(null), json!(7), json!([]), json!({"a": [1]})])) {
        let objects = json!([{"category": "rider"}]);
        let mut labels = json!({"name": "a.jpg", "frames": [{"objects": objects}], "attributes": {"weather": "clear"}});
        let bytes = edited(labels.to_string().as_bytes(), usize::MAX, &edits);
        **at.get_mut(&mut leaves(&mut labels)) = value;
        for bytes in [bytes, json!([labels]).to_string().into_bytes()] {
            let labels = Labels::from_json(&[PathBuf::from("a.jpg")], saved(&bytes).path());
            labels.and_then(|labels| labels.split(&["object=rider".parse().unwrap()], 0.2, 0)).ok();
        }
    }

    #[test]
    fn images_and_masks(edits in edits(), extension in select(&["png", "jpg", "bmp", "webp", "tif", "ppm"])) {
        let mut bytes = std::io::Cursor::new(Vec::new());
        let format = image::ImageFormat::from_extension(extension).unwrap();
        scenes(Condition::Clear, 0, 1)[0].write_to(&mut bytes, format).unwrap();
        let file = saved(&edited(bytes.get_ref(), 700, &edits));
        read_image(file.path()).ok();
        Mask::read(file.path()).ok();
    }
}
