//! What a score does and does not depend on.

use approx::assert_relative_eq;
use oddroad::data::FrameArray;
use oddroad::demo::Condition;
use oddroad::{Cancel, Device, Error, Settings, Training};

use crate::{scenes, tiny, trained};

#[test]
fn a_score_depends_on_neither_the_batch_nor_the_order_nor_the_neighbours() {
    let detector = trained(tiny());
    let frames = [scenes(Condition::Clear, 1, 7), scenes(Condition::Night, 2, 6)].concat();
    let reversed: Vec<_> = frames.iter().rev().cloned().collect();
    for device in [Device::Cpu, Device::gpu().unwrap()] {
        let mut alone = detector.scoring(&device, 1).unwrap();
        let mut in_fives = Vec::new();
        let mut scoring = detector.scoring(&device, 5).unwrap();
        scoring
            .stream(&reversed, |_, found| found.map(|found| in_fives.push(found.score)))
            .unwrap();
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
    let (detector, frames) = (trained(tiny()), scenes(Condition::Clear, 1, 9));
    let mut scoring = detector.scoring(&Device::Cpu, 2).unwrap();
    let before = scoring.score(&frames[8]).unwrap();
    assert!(scoring.stream(&frames, |_, _| Err(Error::Graph("enough".into()))).is_err());
    assert_eq!(scoring.score(&frames[8]).unwrap(), before);
}

#[test]
fn known_frames_raise_alarms_at_about_the_rate_asked_for() {
    let (fitted, held_out) = (scenes(Condition::Clear, 0, 30), scenes(Condition::Clear, 1, 1000));
    let settings = Settings { false_alarm_rate: 0.1, ..Settings::new(tiny()) };
    let detector =
        Training::new(&Device::Cpu, &settings).calibrate_on(&held_out).run(&fitted).unwrap();
    let fresh = detector.score(&Device::Cpu, &scenes(Condition::Clear, 2, 2000)).unwrap();
    let alarms = fresh.iter().filter(|score| score.novel).count();
    assert!((140..260).contains(&alarms), "{alarms} of 2000");
}

#[test]
fn an_array_scores_as_its_pictures_do_in_any_memory_order() {
    let (detector, frames) = (trained(tiny()), scenes(Condition::Snow, 1, 3));
    let at = |(frame, channel, y, x): (usize, usize, usize, usize)| {
        frames[frame].as_bytes()[(y * 32 + x) * 3 + channel]
    };
    let channels_first = ndarray::Array4::from_shape_fn((3, 3, 24, 32), at);
    let array = FrameArray::new(channels_first.view().permuted_axes([0, 2, 3, 1])).unwrap();
    assert_eq!(
        detector.score(&Device::Cpu, &array).unwrap(),
        detector.score(&Device::Cpu, &frames).unwrap()
    );
    assert!(
        FrameArray::new(channels_first.view())
            .unwrap_err()
            .to_string()
            .contains("move the channels")
    );
}

#[test]
fn scoring_stops_when_it_is_cancelled() {
    let (detector, frames, cancel) =
        (trained(tiny()), scenes(Condition::Clear, 1, 40), Cancel::default());
    let (mut scoring, mut scored) =
        (detector.scoring(&Device::Cpu, 2).unwrap().cancel_on(&cancel), 0);
    let outcome = scoring.stream(&frames, |_, _| {
        cancel.cancel();
        scored += 1;
        Ok(())
    });
    assert!(matches!((outcome, scored), (Err(Error::Cancelled), 2)));
}
