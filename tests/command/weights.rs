//! Weights from the GANomaly authors' PyTorch code.

use std::collections::HashMap;

use image::RgbImage;
use oddroad::demo::Condition;
use safetensors::SafeTensors;

use crate::workspace::Workspace;

const GENERATOR: &[u8] = include_bytes!("../../kernels-tests/fixtures/authors.safetensors");
const IMPORT: &str = "train known --weights netG --out model --device cpu";

/// With the generator in `netG`, after `rename` has had its say on each tensor.
fn workspace(metadata: &[(&str, &str)], rename: impl Fn(&str) -> Option<String>) -> Workspace {
    let (workspace, file) = (Workspace::new(), SafeTensors::deserialize(GENERATOR).unwrap());
    workspace.scenes("known", Condition::Clear, 0..40);
    for (index, frame) in file.tensor("frames").unwrap().data().chunks(32 * 32 * 3).enumerate() {
        let frame = RgbImage::from_raw(32, 32, frame.to_vec()).unwrap();
        frame.save(workspace.path(&format!("new/{index}.png"))).unwrap();
    }
    let tensors = file.iter().filter_map(|(name, tensor)| Some((rename(name)?, tensor)));
    let metadata: HashMap<_, _> =
        metadata.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    workspace.write("netG", safetensors::serialize(tensors, Some(metadata)).unwrap());
    workspace
}

#[test]
fn a_generator_gives_pytorchs_scores_under_either_normalisation() {
    let mnist = [("mean", "0.1307"), ("std", "0.3081")];
    for (metadata, scores) in [(&[][..], "scores"), (&mnist, "mnist_scores")] {
        let workspace = workspace(metadata, |name| Some(name.into()));
        workspace.run(&format!("{IMPORT} --epochs 0")).code(0).says("--calibrate");
        let expected = SafeTensors::deserialize(GENERATOR).unwrap().tensor(scores).unwrap();
        for device in ["cpu", "gpu"] {
            let rows = workspace.run(&format!("score model new --device {device}")).code(0).rows();
            assert_eq!(rows.len(), 4);
            for (row, &expected) in rows.iter().zip(expected.data().as_chunks().0) {
                let expected = f64::from_le_bytes(expected);
                approx::assert_relative_eq!(f64::from(row.score), expected, max_relative = 1e-4);
            }
        }
    }
}

#[test]
fn a_second_refit_still_warns_that_the_training_frames_are_unknown() {
    let workspace = workspace(&[], |name| Some(name.into()));
    workspace.run(&format!("{IMPORT} --epochs 1")).code(0).says("new to these weights");
    workspace
        .run("train known --weights model --out again --epochs 0 --device cpu")
        .code(0)
        .says("new to these weights");
}

#[test]
fn its_missing_discriminator_scores_nothing_until_one_is_trained() {
    let workspace = workspace(&[], |name| Some(name.into()));
    let score = "score model new --scorer discriminator --device cpu";
    workspace
        .run(&format!("{IMPORT} --epochs 0 --scorer discriminator"))
        .code(1)
        .says("no discriminator");
    workspace.run(&format!("{IMPORT} --epochs 0")).code(0);
    workspace.run(score).code(1).says("no discriminator scorer");
    workspace.run("train known --weights model --out model2 --epochs 1 --device cpu").code(0);
    let rows = workspace.run(&score.replace("model", "model2")).code(0).rows();
    assert_ne!(rows[0].score, rows[1].score);
}

#[test]
fn what_is_not_a_whole_generator_is_refused_by_name() {
    let lacking = workspace(&[], |name| (!name.contains("pyramid-4-2-convt")).then(|| name.into()));
    lacking.run(IMPORT).code(1).says("decoder.main.pyramid-4-2-convt.weight");
    let deeper =
        workspace(&[], |name| Some(name.replace("frames", "encoder1.main.extra-layers-0")));
    deeper.run(IMPORT).code(1).says("--extralayers 0");
    workspace(&[("std", "0")], |name| Some(name.into())).run(IMPORT).code(1).says("netG");

    let workspace = workspace(&[], |name| Some(name.into()));
    workspace.run(&format!("{IMPORT} --size 64")).code(1).says("32x32");
    workspace.write("netG", b"PK\x03\x04 and the rest of an archive");
    workspace.run(IMPORT).code(1).says("convert_ganomaly.py");
}
