//! A monitor inside a perception program, fed with a camera's own buffers.
//!
//! The camera here is synthetic: a clear day, a tunnel, day again, and then a cable comes loose.

use clap::Parser;
use image::{DynamicImage, RgbImage};
use oddroad::data::Size;
use oddroad::demo::{Condition, draw_scene};
use oddroad::methods::ConvAe;
use oddroad::monitor::{Layout, Monitor, Pixels, Sensitivity};
use oddroad::{Detector, Device, NetworkSettings, Result, Settings};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const CAMERA: Size = Size::new(128, 64);
const FRAME_RATE: f64 = 30.0;

#[derive(Parser)]
struct Options {
    /// auto, gpu, cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

/// Blue first, as OpenCV and many drivers give it.
fn as_bgr(scene: RgbImage) -> Vec<u8> {
    scene.pixels().flat_map(|pixel| [pixel[2], pixel[1], pixel[0]]).collect()
}

fn main() -> Result<()> {
    let device = Device::open(&Options::parse().device)?;
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut scene = |condition| draw_scene(condition, CAMERA, &mut random);

    // A vehicle would load its model: `Detector::load("known.safetensors")?`.
    let known: Vec<DynamicImage> = (0..300).map(|_| scene(Condition::Clear).into()).collect();
    let settings = Settings::new(
        NetworkSettings::new(ConvAe::default()).with_size(Size::new(32, 16)).with_epochs(3),
    );
    let detector = Detector::train(&device, &known, &settings)?;

    let mut monitor = Monitor::new(&detector, &device, Sensitivity::default())?;
    let mut alarm = None;
    for tick in 0..300 {
        let time = f64::from(tick) / FRAME_RATE;
        let buffer = match time {
            2.0..4.0 => Some(as_bgr(scene(Condition::Night))),
            ..8.0 => Some(as_bgr(scene(Condition::Clear))),
            _ => None,
        };
        let status = match &buffer {
            Some(bytes) => {
                Some(monitor.watch_pixels(time, Pixels::packed(bytes, CAMERA, Layout::Bgr)))
            }
            None => monitor.idle(time),
        };
        if let Some(status) = status.filter(|status| status.alarm != alarm) {
            alarm = status.alarm;
            println!(
                "{time:5.2} s: {}",
                alarm.map_or("all clear".into(), |it| format!("alarm, {it:?}"))
            );
        }
    }
    Ok(())
}
