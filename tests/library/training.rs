//! The training loop and its calibration.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use image::DynamicImage;
use oddroad::data::{Format, Frames, Size};
use oddroad::demo::Condition;
use oddroad::models::ganomaly::LossWeights;
use oddroad::{Detector, Device, Error, Event, Result, Settings, Training};

use crate::{TINY, scenes, scores, trained};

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
    let runs = oddroad::stats::hold_out(100, 19, 0).unwrap();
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
    let held_out = scenes(Condition::Clear, 0, 19);
    let training = Training::new(&Device::Cpu, &TINY).calibrate_on(&held_out);
    let outcome = training.observe(stop_at_ten).run(&frames);
    assert!(matches!(outcome, Err(Error::Graph(_))));
    assert!(frames.reads.into_inner() <= 16 * TINY.batch);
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
