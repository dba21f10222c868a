//! Interrupted training, lost devices and work that does not fit.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use image::DynamicImage;
use oddroad::data::Frames;
use oddroad::demo::Condition;
use oddroad::gpu::Gpu;
use oddroad::report::Report;
use oddroad::scorers::Residual;
use oddroad::{Cancel, Checkpoint, Device, Error, Event, Result, Settings, Training, Truth};

use crate::{one_sided, scenes, scores, tiny, trained};

fn own_gpu() -> Gpu {
    oddroad::gpu::adapters()[0].open().unwrap()
}

/// With every seventh frame unreadable, which shifts the batches.
struct Holed(Vec<DynamicImage>);

impl Frames for Holed {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        let hole = || Error::Unreadable { name: index.to_string(), cause: "a hole".into() };
        (index % 7 != 3).then(|| Cow::Borrowed(&self.0[index])).ok_or_else(hole)
    }
}

#[test]
fn a_run_that_is_stopped_at_any_checkpoint_ends_with_the_same_bits() {
    let settings = one_sided();
    let (frames, held_out) =
        (Holed(scenes(Condition::Clear, 0, 30)), scenes(Condition::Clear, 1, 19));
    for device in [Device::Cpu, Device::gpu().unwrap()] {
        let folder = tempfile::tempdir().unwrap();
        let training = || Training::new(&device, &settings).calibrate_on(&held_out);
        let file = |detector: oddroad::Detector| {
            detector.save(folder.path().join("model")).unwrap();
            std::fs::read(folder.path().join("model")).unwrap()
        };
        let (mut step, mut redraws) = (0, Vec::new());
        let note = |event| {
            match event {
                Event::Step(progress) => step = progress.step,
                Event::CriticRedrawn => redraws.push(step),
                _ => {}
            }
            Ok(())
        };
        let unbroken = file(training().observe(note).run(&frames).unwrap());

        // It stops with a redraw still to be decided, just after one, and after the last step.
        let checkpoint = Checkpoint { path: folder.path().join("checkpoint"), resume: true };
        let mut resumed_at = Vec::new();
        for stop in [redraws[0], redraws[0] + 2, 159, usize::MAX] {
            let cancel = Cancel::default();
            let observer = |event| {
                match event {
                    Event::Checkpointed(steps) if steps > stop => cancel.cancel(),
                    Event::Resumed(steps) => resumed_at.push(steps),
                    _ => {}
                }
                Ok(())
            };
            let training = training().checkpoint(checkpoint.clone()).cancel_on(&cancel);
            match training.checkpoint_every(NonZeroUsize::MIN).observe(observer).run(&frames) {
                Ok(detector) => assert!(stop == usize::MAX && file(detector) == unbroken),
                Err(error) => {
                    assert!(stop < usize::MAX && matches!(error, Error::Cancelled), "{error}")
                }
            }
        }
        assert!(redraws.len() > 1);
        assert_eq!(resumed_at, [0, redraws[0] + 1, redraws[0] + 3, 160]);
    }
}

#[test]
fn a_checkpoint_outlives_a_change_to_the_scorers_settings() {
    let (folder, frames) = (tempfile::tempdir().unwrap(), scenes(Condition::Clear, 0, 50));
    let checkpoint = Checkpoint { path: folder.path().join("checkpoint"), resume: true };
    let train = |components| {
        let (settings, mut steps) =
            (Settings::new(tiny().with_scorer(Residual {}).with_components(components)), 0);
        let count = |event| {
            steps += usize::from(matches!(event, Event::Step(_)));
            Ok(())
        };
        let training = Training::new(&Device::Cpu, &settings).checkpoint(checkpoint.clone());
        (training.checkpoint_every(NonZeroUsize::MIN).observe(count).run(&frames), steps)
    };
    let (refused, steps) = train(6);
    assert!(
        refused.unwrap_err().to_string().ends_with("lower the number of components") && steps > 5
    );
    // Only the losses of the last two steps are still to be read.
    assert!(matches!(train(3), (Ok(_), 2)));
}

#[test]
fn a_report_does_not_hide_a_lost_device() {
    let (gpu, detector, frames) = (own_gpu(), trained(tiny()), scenes(Condition::Clear, 1, 1));
    let (mut scoring, mut report) =
        (detector.scoring(&Device::Cpu, 1).unwrap(), Report::new(&detector));
    report.add(Truth::Unknown, &frames.place(0).into(), &scoring.find_all(&frames).unwrap()[0]);
    assert!(report.html(&Device::Gpu(gpu.clone())).unwrap().contains("as reconstructed"));
    gpu.destroy();
    assert!(matches!(report.html(&Device::Gpu(gpu)), Err(Error::Gpu(_))));
}

#[test]
fn a_lost_device_is_an_error_in_training_and_in_scoring() {
    let (gpu, frames) = (own_gpu(), scenes(Condition::Clear, 0, 50));
    let lose = |event| {
        if matches!(event, Event::Step(progress) if progress.step == 3) {
            gpu.destroy();
        }
        Ok(())
    };
    let outcome =
        Training::new(&Device::Gpu(gpu.clone()), &Settings::new(tiny())).observe(lose).run(&frames);
    assert!(matches!(outcome, Err(Error::Gpu(_))), "{outcome:?}");

    let (gpu, detector) = (own_gpu(), trained(tiny()));
    let (expected, device) = (scores(&detector, &frames), Device::Gpu(gpu.clone()));
    let mut scoring = detector.scoring(&device, 2).unwrap();
    let outcome = scoring.stream(&frames, |index, found| {
        gpu.destroy();
        approx::assert_relative_eq!(found?.score.score, expected[index], max_relative = 1e-3);
        Ok(())
    });
    assert!(matches!(outcome, Err(Error::Gpu(_))), "{outcome:?}");
    assert!(matches!(scoring.score(&frames[0]), Err(Error::Gpu(_))));
    assert!(matches!(detector.scoring(&device, 1), Err(Error::Gpu(_))));
}

#[test]
fn a_batch_that_does_not_fit_is_halved_for_scoring_and_refused_for_training() {
    let (mut gpu, frames) = (own_gpu(), scenes(Condition::Clear, 0, 100));
    gpu.options.buffer_bytes = 40_000;
    let (device, detector) = (Device::Gpu(gpu), trained(tiny()));
    let scored: Vec<_> =
        detector.score(&device, &frames).unwrap().iter().map(|it| it.score).collect();
    approx::assert_relative_eq!(&scored[..], &scores(&detector, &frames)[..], max_relative = 1e-3);

    let train = |batch| {
        Training::new(
            &device,
            &Settings::new(tiny().with_epochs(1).with_schedule(|it| it.batch = batch)),
        )
        .run(&frames)
    };
    let refusal = train(64).unwrap_err().to_string();
    assert!(refusal.ends_with("a batch of 8 fits"), "{refusal}");
    train(8).unwrap();
}
