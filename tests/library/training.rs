//! The training loop and its calibration.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use image::DynamicImage;
use oddroad::data::{Format, Frames, Size};
use oddroad::demo::Condition;
use oddroad::methods::Ganomaly;
use oddroad::models::ganomaly::{Architecture, LossWeights};
use oddroad::{Detector, Device, Error, Event, NetworkSettings, Result, Settings, Training};

use crate::{ARCHITECTURE, one_sided, scenes, scores, small, tiny, trained};

#[test]
fn the_seed_and_the_loss_weights_decide_the_model_and_the_threads_do_not() {
    let frames = scenes(Condition::Clear, 1, 3);
    let usual = scores(&trained(tiny()), &frames);
    let five_threads = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    assert_eq!(scores(&five_threads.install(|| trained(tiny())), &frames), usual);

    let loss_weights = LossWeights { contextual: 20.0, ..LossWeights::AUTHORS };
    assert_ne!(
        scores(&trained(small(Ganomaly { architecture: ARCHITECTURE, loss_weights })), &frames),
        usual
    );
    let reseeded = Detector::train(
        &Device::Cpu,
        &scenes(Condition::Clear, 0, 50),
        &Settings { seed: 1, ..Settings::new(tiny()) },
    );
    assert_ne!(scores(&reseeded.unwrap(), &frames), usual);
}

#[test]
fn frames_of_any_size_train_and_come_back_at_that_size() {
    for (width, height, grey) in
        [(1, 1, true), (7, 5, false), (33, 17, true), (9, 70, false), (224, 3, true)]
    {
        let mut network = tiny().with_epochs(1);
        network.format = Format { size: Size::new(width, height), grey };
        let detector = trained(network);
        let reconstructed =
            detector.reconstruct(&Device::Cpu, &scenes(Condition::Clear, 1, 1)).unwrap();
        assert_eq!((reconstructed[0].width(), reconstructed[0].height()), (width, height));
        assert_eq!(reconstructed[0].color().has_color(), !grey);
    }
}

#[test]
fn weights_with_another_pixel_range_are_refused() {
    let architecture = Architecture { pixel_range: [0.0, 1.0], ..ARCHITECTURE };
    let (start, frames) = (
        trained(small(Ganomaly { architecture, ..Ganomaly::default() })),
        scenes(Condition::Clear, 0, 50),
    );
    let refit = |network: NetworkSettings| {
        Training::new(&Device::Cpu, &Settings::new(network.with_epochs(0)))
            .start_from(&start)
            .run(&frames)
    };
    assert!(refit(tiny()).unwrap_err().to_string().contains("pixel_range"));
    assert_eq!(
        refit(start.pipeline().settings().clone()).unwrap().calibration(),
        start.calibration()
    );
}

#[test]
fn each_method_brings_its_own_defaults() {
    let dino = NetworkSettings::new(oddroad::methods::Dino {});
    assert_eq!(
        (dino.format.size, dino.scorers_in_use(), dino.schedule),
        (Size::new(448, 252), &["patches"][..], None)
    );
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
    let training = Training::new(&Device::Cpu, &Settings::new(tiny())).calibrate_on(&held_out);
    let outcome = training.observe(stop_at_ten).run(&frames);
    assert!(matches!(outcome, Err(Error::Graph(_))));
    // The first 48 settle the framing.
    assert!(frames.reads.into_inner() <= 48 + 16 * 8);
}

#[test]
fn a_discriminator_that_has_won_is_drawn_again() {
    let settings = one_sided();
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
