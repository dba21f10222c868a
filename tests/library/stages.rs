//! The stages after the network.

use ndarray::Axis;
use oddroad::data::{Format, Size};
use oddroad::demo::Condition;
use oddroad::methods::ConvAe;
use oddroad::scorers::{Knn, Svm};
use oddroad::stats::{Neighbours, OneClassSvm};
use oddroad::{Device, Event, Extras, NetworkSettings, Settings, Training};

use crate::{scenes, scores, small};

/// The one graph from bytes to score gives what the stages give one after another.
#[test]
fn each_scorer_follows_its_formula() {
    let convae = small(ConvAe::default()).with_epochs(2).with_components(4);
    let settings =
        Settings::new(convae.with_scorer(Svm::default()).and_scorer(Knn { neighbours: 3 }));
    let (known, held_out) = (scenes(Condition::Clear, 0, 40), scenes(Condition::Clear, 1, 19));
    let mut detector =
        Training::new(&Device::Cpu, &settings).calibrate_on(&held_out).run(&known).unwrap();
    let new = [scenes(Condition::Clear, 2, 3), scenes(Condition::Roadworks, 3, 3)].concat();

    let (cpu, pipeline) = (&Device::Cpu, detector.pipeline());
    let pca = pipeline.projection().unwrap();
    let mut scoring =
        detector.scoring_with(cpu, 1, Extras { features: true, ..Extras::default() }).unwrap();
    let features =
        scoring.find_all(&new).unwrap().into_iter().flat_map(|found| found.features.unwrap());
    let features =
        ndarray::Array1::from_iter(features).into_shape_with_order((6, pca.mean().len())).unwrap()
            - pca.mean();
    let (bank, points) =
        (pipeline.points(cpu, &known).unwrap(), features.dot(&pca.components().t()));
    let gamma = OneClassSvm::gamma_for(bank.view()).unwrap() / 8.0;
    let svm = OneClassSvm::fit(bank.view(), 0.05, Some(gamma)).unwrap();
    let expected = [
        ("svm", svm.score(cpu, points.view()).unwrap()),
        ("knn", Neighbours::fit(bank.view(), 3).unwrap().score(cpu, points.view()).unwrap()),
        ("hotelling", (points.pow2() / pca.variances()).sum_axis(Axis(1))),
        ("residual", (&features - points.dot(&pca.components())).pow2().sum_axis(Axis(1))),
    ];
    for (scorer, expected) in expected {
        detector.set_scorer(scorer).unwrap();
        let epsilon = 1e-3 * expected.abs().mean().unwrap();
        approx::assert_abs_diff_eq!(
            &scores(&detector, &new)[..],
            &expected.to_vec()[..],
            epsilon = epsilon
        );
    }
}

#[test]
fn past_the_memory_budget_the_stages_take_a_sample_and_say_so() {
    // A frame has 460,800 features, so the SVM's budget without PCA holds 68.
    let format = Format { size: Size::new(1280, 720), grey: true };
    let mut network =
        NetworkSettings::new(ConvAe::default()).with_components(0).with_schedule(|it| it.batch = 1);
    network.format = format;
    let settings = |epochs| Settings {
        false_alarm_rate: 0.5,
        ..Settings::new(network.clone().with_epochs(epochs))
    };
    let (known, held_out) = (scenes(Condition::Clear, 0, 70), scenes(Condition::Clear, 1, 1));
    let training = |settings| Training::new(&Device::Cpu, &settings).calibrate_on(&held_out);
    let start = training(settings(1)).run(&&known[..1]).unwrap();

    let mut sample = None;
    let record = |event| {
        if let Event::Fitting { frames, of } = event {
            sample = Some((frames, of));
        }
        Ok(())
    };
    let refit = Training::new(&Device::Cpu, &settings(0)).calibrate_on(&held_out);
    let detector = refit.start_from(&start).observe(record).run(&known).unwrap();
    assert_eq!(
        (sample, detector.summary().networks[0].history.fitted_frames),
        (Some((68, 70)), 68)
    );
}
