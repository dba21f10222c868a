//! The false-alarm rate on data whose frames are not independent.

use std::borrow::Cow;

use image::{DynamicImage, Rgb, RgbImage, imageops};
use oddroad::data::Frames;
use oddroad::scorers::Knn;
use oddroad::{Detector, Device, NetworkSettings, Result, Settings};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::own_parts::Pooled;
use crate::tiny;

/// Smooth random colours from this range, in which no two pictures are alike.
fn landscape(random: &mut ChaCha8Rng, width: u32, levels: std::ops::Range<u8>) -> DynamicImage {
    let coarse = RgbImage::from_fn(width / 10, 4, |_, _| {
        Rgb([(); 3].map(|()| random.random_range(levels.clone())))
    });
    imageops::resize(&coarse, width, 40, imageops::Triangle).into()
}

fn pooled() -> NetworkSettings {
    NetworkSettings::new(Pooled { side: 4 })
}

fn share_flagged(detector: &Detector, frames: &[DynamicImage]) -> f64 {
    let scores = detector.score(&Device::Cpu, &frames).unwrap();
    scores.iter().filter(|score| score.novel).count() as f64 / frames.len() as f64
}

#[test]
fn near_copies_under_any_names_do_not_lower_the_threshold() {
    let random = &mut ChaCha8Rng::seed_from_u64(0);
    let mut known = Vec::new();
    for _ in 0..200 {
        let scene = landscape(random, 80, 0..255);
        known.extend((0..5).map(|copy| scene.crop_imm(copy % 2, 0, 79, 40).brighten(copy as i32)));
    }
    known.shuffle(random);
    let fresh: Vec<_> = (0..500).map(|_| landscape(random, 80, 0..255)).collect();
    for (network, scenes) in [(pooled(), 200), (tiny(), 40)] {
        let settings = Settings::new(network.with_scorer(Knn { neighbours: 3 }));
        let detector = Detector::train(&Device::Cpu, &known, &settings).unwrap();
        assert_eq!(
            (detector.summary().calibration_scenes, detector.summary().calibration_frames),
            (scenes, 5 * scenes)
        );
        assert!(share_flagged(&detector, &fresh) <= 0.1);
    }
}

#[test]
fn a_short_drive_is_refused_for_its_few_scenes_and_a_long_one_holds_the_rate() {
    let road = landscape(&mut ChaCha8Rng::seed_from_u64(1), 8000, 0..255);
    let drive: Vec<_> = (0..7900).map(|left| road.crop_imm(left, 0, 80, 40)).collect();
    for network in [pooled(), tiny()] {
        let refusal =
            Detector::train(&Device::Cpu, &&drive[..50], &Settings::new(network)).unwrap_err();
        assert!(refusal.to_string().contains("distinct scenes"), "{refusal}");
    }
    let train = |seed| {
        Detector::train(
            &Device::Cpu,
            &&drive[..4000],
            &Settings { seed, ..Settings::new(pooled()) },
        )
        .unwrap()
    };
    assert!(share_flagged(&train(0), &drive[4100..]) <= 0.1);
    assert_eq!(train(0).calibration(), train(1).calibration());
}

/// Drives of 60 frames each.
struct Drives(Vec<DynamicImage>);

impl Frames for Drives {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        self.0.frame(index)
    }

    fn drive(&self, index: usize) -> String {
        format!("drive {}", index / 60)
    }
}

#[test]
fn a_drive_that_is_unlike_the_others_is_flagged_when_it_is_left_out() {
    let random = &mut ChaCha8Rng::seed_from_u64(2);
    for drives in [3, 30] {
        let frames = (0..60 * drives)
            .map(|index| landscape(random, 80, if index < 60 { 0..60 } else { 100..255 }));
        let detector =
            Detector::train(&Device::Cpu, &Drives(frames.collect()), &Settings::new(pooled()))
                .unwrap();
        let listed = detector.summary().drives;
        assert_eq!(
            (&*listed[0].name, listed[0].flagged, listed[0].is_left_out),
            ("drive 0", 60, true)
        );
        assert!(listed.len() == drives.min(20) && listed[1].flagged < 30, "{listed:?}");
    }
}
