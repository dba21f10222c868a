//! The stages after the network, built in and brought along.

use ndarray::Axis;
use oddroad::Method;
use oddroad::data::{Format, Size};
use oddroad::demo::Condition;
use oddroad::graph::{Loss, Mean, Tensor};
use oddroad::pipeline::{Pipeline, Scorer, Signals};
use oddroad::stats::{Neighbours, OneClassSvm};
use oddroad::{Device, Event, ScorerName, Settings, Training};

use crate::{TINY, scenes, scores, trained};

/// The one graph from bytes to score gives what the stages give one after another.
#[test]
fn each_scorer_follows_its_formula() {
    let settings = Settings {
        format: TINY.format,
        epochs: 2,
        components: 4,
        neighbours: 3,
        ..Settings::new(Method::Convae)
    };
    let (known, held_out) = (scenes(Condition::Clear, 0, 40), scenes(Condition::Clear, 1, 19));
    let mut detector =
        Training::new(&Device::Cpu, &settings).calibrate_on(&held_out).run(&known).unwrap();
    let new = [scenes(Condition::Clear, 2, 3), scenes(Condition::Roadworks, 3, 3)].concat();

    let (cpu, pipeline) = (&Device::Cpu, detector.pipeline());
    let pca = pipeline.projection.unwrap();
    let features =
        Pipeline { projection: None, ..pipeline }.points(cpu, &new).unwrap() - pca.mean();
    let (bank, points) =
        (pipeline.points(cpu, &known).unwrap(), features.dot(&pca.components().t()));
    let gamma = OneClassSvm::gamma_for(bank.view()).unwrap() / 8.0;
    let svm = OneClassSvm::fit(bank.view(), 0.05, Some(gamma)).unwrap();
    let expected = [
        (ScorerName::Svm, svm.score(cpu, points.view()).unwrap()),
        (
            ScorerName::Knn,
            Neighbours::fit(bank.view(), 3).unwrap().score(cpu, points.view()).unwrap(),
        ),
        (ScorerName::Hotelling, (points.pow2() / pca.variances()).sum_axis(Axis(1))),
        (
            ScorerName::Residual,
            (&features - points.dot(&pca.components())).pow2().sum_axis(Axis(1)),
        ),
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

/// The mean square of the frame itself, which looks at no stage.
struct Brightness;

impl Scorer for Brightness {
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t> {
        signals.frames.loss(Loss::Product, signals.frames, Mean::OfEachFrame)
    }
}

struct NotOneEach;

impl Scorer for NotOneEach {
    fn trace_scores<'t>(&self, signals: Signals<'t>) -> Tensor<'t> {
        signals.features
    }
}

#[test]
fn a_scorer_of_ones_own_is_calibrated_like_any_other() {
    let detector =
        trained(&Settings { format: TINY.format, epochs: 1, ..Settings::new(Method::Convae) });
    let (cpu, pipeline, held_out) =
        (&Device::Cpu, detector.pipeline(), scenes(Condition::Clear, 1, 19));
    let calibration = pipeline.calibrate(cpu, &Brightness, &held_out).unwrap();
    let mut scoring =
        pipeline.scoring(cpu, &Brightness, &calibration, 0.05, 1, Default::default()).unwrap();
    for (condition, novel) in [(Condition::Snow, true), (Condition::Night, false)] {
        assert_eq!(scoring.score(&scenes(condition, 2, 1)[0]).unwrap().novel, novel);
    }
    assert!(pipeline.scoring(cpu, &Brightness, &calibration, 0.01, 1, Default::default()).is_err());
    assert!(pipeline.calibrate(cpu, &NotOneEach, &held_out).is_err());
}

#[test]
fn past_the_memory_budget_the_stages_take_a_sample_and_say_so() {
    // A frame has 460,800 features, so the SVM's budget without PCA holds 68.
    let format = Format { size: Size::new(1280, 720), grey: true };
    let settings = Settings {
        format,
        epochs: 1,
        batch: 1,
        components: 0,
        false_alarm_rate: 0.5,
        ..Settings::new(Method::Convae)
    };
    let (known, held_out) = (scenes(Condition::Clear, 0, 70), scenes(Condition::Clear, 1, 1));
    let training = |settings| Training::new(&Device::Cpu, &settings).calibrate_on(&held_out);
    let start = training(settings).run(&&known[..1]).unwrap();

    let mut sample = None;
    let record = |event| {
        if let Event::Fitting { frames, of } = event {
            sample = Some((frames, of));
        }
        Ok(())
    };
    let refit =
        Training::new(&Device::Cpu, &Settings { epochs: 0, ..settings }).calibrate_on(&held_out);
    let detector = refit.start_from(&start).observe(record).run(&known).unwrap();
    assert_eq!((sample, detector.summary().provenance.fitted_frames), (Some((68, 70)), 68));
}
