//! Interrupted training, lost devices and work that does not fit.

use std::borrow::Cow;
use std::time::Duration;

use image::DynamicImage;
use oddroad::data::Frames;
use oddroad::demo::Condition;
use oddroad::gpu::Gpu;
use oddroad::models::ganomaly::LossWeights;
use oddroad::{Checkpoint, Device, Error, Event, Result, Settings, Training};

use crate::{TINY, scenes, scores, trained};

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
    // The generator does not learn, so the discriminator is drawn again and again.
    let loss_weights = LossWeights { adversarial: 0.0, contextual: 0.0, encoder: 0.0 };
    let settings = Settings { loss_weights, learning_rate: 0.3, epochs: 40, ..TINY };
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
        for stop in [redraws[0] - 1, redraws[0] + 1, 158, usize::MAX] {
            let observer = |event| {
                match event {
                    Event::Step(it) if it.step == stop => {
                        std::thread::sleep(Duration::from_millis(1100))
                    }
                    Event::Checkpointed(steps) if steps > stop => {
                        return Err(Error::Graph("stop".into()));
                    }
                    Event::Resumed(steps) => resumed_at.push(steps),
                    _ => {}
                }
                Ok(())
            };
            let outcome = training().checkpoint(checkpoint.clone()).observe(observer).run(&frames);
            assert_eq!(
                outcome.ok().map(|it| file(it) == unbroken),
                (stop == usize::MAX).then_some(true)
            );
        }
        assert!(
            redraws.len() > 1 && resumed_at[1] > 0 && resumed_at[3] == 160,
            "{redraws:?} {resumed_at:?}"
        );
    }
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
    let outcome = Training::new(&Device::Gpu(gpu.clone()), &TINY).observe(lose).run(&frames);
    assert!(matches!(outcome, Err(Error::Gpu(_))), "{outcome:?}");

    let (gpu, detector) = (own_gpu(), trained(&TINY));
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
    let (device, detector) = (Device::Gpu(gpu), trained(&TINY));
    let scored: Vec<_> =
        detector.score(&device, &frames).unwrap().iter().map(|it| it.score).collect();
    approx::assert_relative_eq!(&scored[..], &scores(&detector, &frames)[..], max_relative = 1e-3);

    let train = |batch| Training::new(&device, &Settings { batch, epochs: 1, ..TINY }).run(&frames);
    let refusal = train(64).unwrap_err().to_string();
    assert!(refusal.ends_with("--batch 8 fits"), "{refusal}");
    train(8).unwrap();
}
