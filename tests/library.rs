//! The library, as users call it.

use std::borrow::Cow;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use image::DynamicImage;
use ndarray::Axis;
use oddroad::data::{Format, Frames, Output, Size, read_idx_images, read_idx_labels};
use oddroad::demo::{Condition, draw_scene};
use oddroad::graph::{Loss, Mean, Tensor};
use oddroad::models::ganomaly::{Architecture, LossWeights};
use oddroad::pipeline::{Pipeline, Scorer, Signals};
use oddroad::stats::{Neighbours, OneClassSvm};
use oddroad::{Detector, Device, Error, Event, Method, Result, ScorerName, Settings, Training};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const TINY: Settings = Settings {
    format: Format { size: Size::new(16, 12), grey: false },
    architecture: Architecture { latent: 6, base_width: 4, max_width: 8 },
    epochs: 3,
    batch: 8,
    ..Settings::new(Method::Ganomaly)
};

fn scenes(condition: Condition, seed: u64, count: usize) -> Vec<DynamicImage> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| draw_scene(condition, Size::new(32, 24), &mut random).into()).collect()
}

fn trained(settings: &Settings) -> Detector {
    Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 50), settings).unwrap()
}

fn scores(detector: &Detector, frames: &[DynamicImage]) -> Vec<f32> {
    detector.score(&Device::Cpu, &frames).unwrap().iter().map(|score| score.score).collect()
}

#[test]
fn a_score_depends_on_neither_the_batch_nor_the_order_nor_the_neighbours() {
    let detector = trained(&TINY);
    let frames = [scenes(Condition::Clear, 1, 7), scenes(Condition::Night, 2, 6)].concat();
    let reversed: Vec<_> = frames.iter().rev().cloned().collect();
    for device in [Device::Cpu, Device::gpu().unwrap()] {
        let mut alone = detector.scoring(&device, 1).unwrap();
        let mut in_fives = Vec::new();
        let mut scoring = detector.scoring(&device, 5).unwrap();
        scoring.stream(&reversed, |_, score| score.map(|score| in_fives.push(score))).unwrap();
        assert_eq!(in_fives.len(), frames.len());
        for (frame, batched) in frames.iter().zip(in_fives.iter().rev()) {
            assert_relative_eq!(
                alone.score(frame).unwrap().score,
                batched.score,
                max_relative = 1e-5
            );
        }
    }
}

#[test]
fn a_stream_that_ends_early_leaves_nothing_behind() {
    let (detector, frames) = (trained(&TINY), scenes(Condition::Clear, 1, 9));
    let mut scoring = detector.scoring(&Device::Cpu, 2).unwrap();
    let before = scoring.score(&frames[8]).unwrap();
    assert!(scoring.stream(&frames, |_, _| Err(Error::Graph("enough".into()))).is_err());
    assert_eq!(scoring.score(&frames[8]).unwrap(), before);
}

#[test]
fn a_saved_detector_scores_as_it_did() {
    let convae = Settings { format: TINY.format, epochs: 1, ..Settings::default() };
    let without_pca = Settings { components: 0, scorer: ScorerName::Knn, ..convae };
    let (folder, frames) = (tempfile::tempdir().unwrap(), scenes(Condition::Snow, 1, 4));
    for (settings, scorers) in [(TINY, 4), (convae, 5), (without_pca, 2)] {
        let mut detector = trained(&settings);
        detector.save(folder.path().join("model")).unwrap();
        let mut loaded = Detector::load(folder.path().join("model")).unwrap();
        assert_eq!((loaded.settings(), loaded.summary().scorers.len()), (&settings, scorers));
        for scorer in detector.summary().scorers {
            detector.set_scorer(scorer).unwrap();
            loaded.set_scorer(scorer).unwrap();
            assert_eq!(scores(&loaded, &frames), scores(&detector, &frames));
            assert_eq!(loaded.calibration(), detector.calibration());
        }
    }
}

/// The one graph from bytes to score gives what the stages give one after another.
#[test]
fn each_scorer_follows_its_formula() {
    let settings = Settings {
        format: TINY.format,
        epochs: 2,
        components: 4,
        neighbours: 3,
        ..Settings::default()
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
    let svm = OneClassSvm::fit(bank.view(), 0.05, None).unwrap();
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
    let detector = trained(&Settings { format: TINY.format, epochs: 1, ..Settings::default() });
    let (cpu, pipeline, held_out) =
        (&Device::Cpu, detector.pipeline(), scenes(Condition::Clear, 1, 19));
    let calibration = pipeline.calibrate(cpu, &Brightness, &held_out).unwrap();
    let mut scoring = pipeline.scoring(cpu, &Brightness, &calibration, 0.05, 1).unwrap();
    for (condition, novel) in [(Condition::Snow, true), (Condition::Night, false)] {
        assert_eq!(scoring.score(&scenes(condition, 2, 1)[0]).unwrap().novel, novel);
    }
    assert!(pipeline.scoring(cpu, &Brightness, &calibration, 0.01, 1).is_err());
    assert!(pipeline.calibrate(cpu, &NotOneEach, &held_out).is_err());
}

#[test]
fn past_the_memory_budget_the_stages_take_a_sample_and_say_so() {
    // A frame has 460,800 features, so the budget without PCA holds 68.
    let format = Format { size: Size::new(1280, 720), grey: true };
    let settings = Settings {
        format,
        epochs: 1,
        batch: 1,
        components: 0,
        scorer: ScorerName::Knn,
        false_alarm_rate: 0.5,
        ..Settings::default()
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

#[test]
fn the_seed_and_the_loss_weights_decide_the_model_and_the_threads_do_not() {
    let frames = scenes(Condition::Clear, 1, 3);
    let usual = scores(&trained(&TINY), &frames);
    let five_threads = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    assert_eq!(scores(&five_threads.install(|| trained(&TINY)), &frames), usual);

    let loss_weights = LossWeights { contextual: 20.0, ..LossWeights::AUTHORS };
    for settings in [Settings { seed: 1, ..TINY }, Settings { loss_weights, ..TINY }] {
        assert_ne!(scores(&trained(&settings), &frames), usual);
    }
}

#[test]
fn frames_of_any_size_train_and_come_back_at_that_size() {
    for (width, height, grey) in
        [(1, 1, true), (7, 5, false), (33, 17, true), (9, 70, false), (224, 3, true)]
    {
        let format = Format { size: Size::new(width, height), grey };
        let detector = trained(&Settings { format, epochs: 1, ..TINY });
        let redrawn = detector.reconstruct(&Device::Cpu, &scenes(Condition::Clear, 1, 1)).unwrap();
        assert_eq!((redrawn[0].width(), redrawn[0].height()), (width, height));
        assert_eq!(redrawn[0].color().has_color(), !grey);
    }
}

#[test]
fn calibration_holds_the_scores_of_frames_that_were_not_fitted_on() {
    let frames = scenes(Condition::Clear, 0, 100);
    let runs = oddroad::stats::hold_out(100, 19).unwrap();
    let held_out: Vec<_> = runs.iter().flat_map(|run| frames[run.clone()].to_vec()).collect();
    let detector = Detector::train(&Device::Cpu, &frames, &TINY).unwrap();
    let mut expected = scores(&detector, &held_out);
    expected.sort_by(f32::total_cmp);
    assert_relative_eq!(detector.calibration().scores(), &expected[..], max_relative = 1e-5);

    // With other held-out frames, the weights come out the same.
    let mut changed = frames.clone();
    runs.into_iter().for_each(|run| changed[run].fill(scenes(Condition::Night, 0, 1).remove(0)));
    let other = Detector::train(&Device::Cpu, &changed, &TINY).unwrap();
    assert_eq!(scores(&other, &frames[..3]), scores(&detector, &frames[..3]));
}

#[test]
fn known_frames_raise_alarms_at_about_the_rate_asked_for() {
    let (fitted, held_out) = (scenes(Condition::Clear, 0, 30), scenes(Condition::Clear, 1, 1000));
    let settings = Settings { false_alarm_rate: 0.1, ..TINY };
    let detector =
        Training::new(&Device::Cpu, &settings).calibrate_on(&held_out).run(&fitted).unwrap();
    let fresh = detector.score(&Device::Cpu, &scenes(Condition::Clear, 2, 2000)).unwrap();
    let alarms = fresh.iter().filter(|score| score.novel).count();
    assert!((140..260).contains(&alarms), "{alarms} of 2000");
}

/// Far more frames than memory holds, drawn on demand.
struct Endless {
    reads: AtomicUsize,
}

impl Frames for Endless {
    fn count(&self) -> usize {
        2_000_000
    }

    fn frame(&self, _: usize) -> Result<Cow<'_, DynamicImage>> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        Ok(Cow::Owned(DynamicImage::new_rgb8(320, 180)))
    }
}

#[test]
fn training_reads_only_a_few_batches_ahead_and_stops_when_told() {
    let frames = Endless { reads: AtomicUsize::new(0) };
    let stop_at_ten = |event| match event {
        Event::Step(progress) if progress.step == 10 => Err(Error::Graph("enough".into())),
        _ => Ok(()),
    };
    let outcome = Training::new(&Device::Cpu, &TINY).observe(stop_at_ten).run(&frames);
    assert!(matches!(outcome, Err(Error::Graph(_))));
    assert!(frames.reads.into_inner() <= 19 + 16 * TINY.batch);
}

#[test]
fn a_discriminator_that_has_won_is_drawn_again() {
    // A generator with no loss never learns, so the discriminator soon tells it apart.
    let loss_weights = LossWeights { adversarial: 0.0, contextual: 0.0, encoder: 0.0 };
    let settings = Settings { loss_weights, learning_rate: 0.3, epochs: 40, ..TINY };
    let (mut losses, mut redraws) = (Vec::new(), Vec::new());
    let record = |event| {
        match event {
            Event::Step(progress) => losses.push(progress.losses[1].1),
            Event::CriticRedrawn => redraws.push(losses.len() - 1),
            _ => {}
        }
        Ok(())
    };
    let frames = scenes(Condition::Clear, 0, 50);
    Training::new(&Device::Cpu, &settings).observe(record).run(&frames).unwrap();
    let first = redraws[0];
    assert_eq!(losses.iter().position(|&loss| loss < 1e-5), Some(first));
    assert!(losses[first + 3] > 0.1 && redraws.windows(2).all(|pair| pair[1] >= pair[0] + 3));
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
