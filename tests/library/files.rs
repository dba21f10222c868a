//! Model files, outputs and IDX files.

use std::io::Write;

use oddroad::data::{Output, read_idx_images, read_idx_labels};
use oddroad::demo::Condition;
use oddroad::methods::ConvAe;
use oddroad::scorers::Knn;
use oddroad::{Detector, Device, Settings};

use crate::{scenes, scores, small, tiny};

#[test]
fn a_saved_detector_scores_as_it_did() {
    let convae = small(ConvAe::default()).with_epochs(1);
    let without_pca = convae.clone().with_components(0).with_scorer(Knn { neighbours: 3 });
    let (folder, frames) = (tempfile::tempdir().unwrap(), scenes(Condition::Snow, 1, 4));
    let ensemble = Settings::new(convae.clone()).and(tiny());
    let singles =
        [(tiny(), 4), (convae, 5), (without_pca, 2)].map(|it| (Settings::new(it.0), it.1));
    for (settings, scorers) in singles.into_iter().chain([(ensemble, 8)]) {
        let mut detector =
            Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 50), &settings).unwrap();
        detector.save(folder.path().join("model")).unwrap();
        let mut loaded = Detector::load(folder.path().join("model")).unwrap();
        assert_eq!(format!("{:?}", loaded.settings()), format!("{settings:?}"));
        assert_eq!(
            (scores(&loaded, &frames), loaded.summary().scorers.len()),
            (scores(&detector, &frames), scorers)
        );
        for scorer in detector.summary().scorers {
            detector.set_scorer(scorer).unwrap();
            loaded.set_scorer(scorer).unwrap();
            assert_eq!(scores(&loaded, &frames), scores(&detector, &frames));
            assert_eq!(loaded.calibration(), detector.calibration());
        }
    }
}

#[test]
fn an_output_appears_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result");
    Output::save(&path, b"old").unwrap();
    for (commit, expected) in [(false, b"old"), (true, b"new")] {
        let mut output = Output::create(&path).unwrap();
        output.write_all(b"new").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        commit.then(|| output.commit().unwrap());
        assert_eq!(std::fs::read(&path).unwrap(), expected);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn idx_files_are_read_or_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (plain, zipped) = (folder.path().join("images"), folder.path().join("labels.gz"));
    let images = [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6];
    std::fs::write(&plain, images).unwrap();
    let second = read_idx_images(&plain).unwrap().remove(1);
    assert_eq!((second.width(), second.as_bytes()), (3, &[4, 5, 6][..]));

    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(&[0, 0, 8, 1, 0, 0, 0, 2, 7, 9]).unwrap();
    std::fs::write(&zipped, encoder.finish().unwrap()).unwrap();
    assert_eq!(read_idx_labels(&zipped).unwrap(), [7, 9]);

    for length in 0..images.len() {
        std::fs::write(&plain, &images[..length]).unwrap();
        assert!(read_idx_images(&plain).unwrap_err().to_string().contains("images"));
    }
}
