//! A monitor that is fed with pixel buffers.

use oddroad::Device;
use oddroad::data::Size;
use oddroad::demo::Condition;
use oddroad::monitor::{Layout, Monitor, Pixels, Reason, Sensitivity};

use crate::{convae, scenes};

const SIZE: Size = Size::new(32, 24);

#[test]
fn every_layout_gives_the_frames_score_and_a_wrong_buffer_is_an_alarm() {
    let (detector, frame) = (convae(), scenes(Condition::Clear, 9, 1).remove(0));
    let mut monitor = Monitor::new(&detector, &Device::Cpu, Sensitivity::default()).unwrap();
    let expected = monitor.watch(0.0, &frame);
    let rows = frame.as_bytes().chunks(3 * 32);
    let padded =
        rows.flat_map(|row| row.chunks(3).flat_map(|it| [it[2], it[1], it[0], 7]).chain([9; 16]));
    let padded: Vec<_> = padded.collect();
    let bgra = Pixels { bytes: &padded, size: SIZE, stride: 4 * 32 + 16, layout: Layout::Bgra };
    assert_eq!(monitor.watch_pixels(0.1, bgra), expected);
    assert_eq!(
        monitor.watch_pixels(0.2, Pixels::packed(frame.as_bytes(), SIZE, Layout::Rgb)),
        expected
    );

    for (bytes, size) in [(&padded[..99], SIZE), (&padded[..], SIZE), (&[][..], Size::new(0, 0))] {
        let status = monitor.watch_pixels(0.3, Pixels::packed(bytes, size, Layout::Rgb));
        assert_eq!((status.alarm, status.score), (Some(Reason::Unreadable), None));
    }
    assert_eq!(monitor.idle(1.1), None);
    assert_eq!(monitor.idle(1.3).unwrap().alarm, Some(Reason::Stalled));
}

#[test]
fn a_clock_that_does_not_move_cannot_silence_it() {
    let detector = convae();
    for time in [0.0, f64::NAN] {
        let mut monitor = Monitor::new(&detector, &Device::Cpu, Sensitivity::default()).unwrap();
        let alarms: Vec<_> = scenes(Condition::Night, 1, 20)
            .iter()
            .map(|it| monitor.watch(time, it).alarm)
            .collect();
        assert_eq!((alarms[1], alarms[19]), (None, Some(Reason::Novel)));
    }
}

#[test]
fn a_lost_device_is_an_alarm_from_then_on() {
    let (gpu, frames) =
        (oddroad::gpu::adapters()[0].open().unwrap(), scenes(Condition::Clear, 9, 3));
    let mut monitor =
        Monitor::new(&convae(), &Device::Gpu(gpu.clone()), Sensitivity::default()).unwrap();
    assert_eq!(monitor.watch(0.0, &frames[0]).alarm, None);
    gpu.destroy();
    for frame in &frames[1..] {
        let status = monitor.watch(1.0, frame);
        assert_eq!((status.alarm, status.score), (Some(Reason::Device), None));
    }
}
