//! The options that several commands share.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::Args;
use oddroad::data::{Cameras, Footage, ImageFiles};
use oddroad::text::printable;
use oddroad::{Detector, Device, Result};

use super::Console;
use super::settings::scorer_names;

const MOST_EXTENSIONS: usize = 10;

#[derive(Args)]
pub struct DeviceOption {
    /// Where to compute: auto (the best GPU that works, or else the CPU), gpu (the best adapter, even a
    /// software one), cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

impl DeviceOption {
    /// Opens the device, and says which it is.
    pub fn open(&self, console: &Console) -> Result<Device> {
        let device = Device::open_with(&self.device, console.warner())?;
        console.note(format_args!("device: {device}"));
        Ok(device)
    }
}

#[derive(Args)]
pub struct ModelOptions {
    /// A file that `oddroad train` wrote
    pub model: PathBuf,
    /// Measure novelty by another scorer than the model's own
    #[arg(long, value_name = "NAME", value_parser = scorer_names())]
    scorer: Option<String>,
    /// Call another share of known frames novel than the model's own
    #[arg(long, value_name = "RATE")]
    false_alarm_rate: Option<f64>,
}

impl ModelOptions {
    pub fn load(&self) -> Result<Detector> {
        let mut detector = Detector::load(&self.model)?;
        if let Some(scorer) = &self.scorer {
            detector.set_scorer(scorer)?;
        }
        if let Some(rate) = self.false_alarm_rate {
            detector.set_false_alarm_rate(rate)?;
        }
        Ok(detector)
    }
}

#[derive(Args)]
pub struct VideoOption {
    /// Take one in every N frames of each video or bag
    #[arg(long, value_name = "N", default_value = "1")]
    pub every: NonZeroU64,
    /// A bag's topic, a video's track by number from 0, or all. May be repeated [default: a bag's only
    /// topic, and a video's default track]
    #[arg(long, value_name = "NAME")]
    camera: Vec<String>,
}

impl VideoOption {
    pub fn cameras(&self) -> Cameras {
        Cameras(self.camera.clone())
    }

    pub fn find(&self, console: &Console, sources: &[PathBuf]) -> Result<Footage> {
        self.footage(console, ImageFiles::find(sources)?)
    }

    /// Also says what lies among the files and is not read.
    pub fn footage(&self, console: &Console, files: ImageFiles) -> Result<Footage> {
        let name = |(extension, count): (&String, _)| match extension.as_str() {
            "" => format!("{count} without an extension"),
            _ => format!("{count} .{extension}"),
        };
        let others: Vec<_> = files.passed_over().iter().map(name).collect();
        if !others.is_empty() {
            let more = if others.len() > MOST_EXTENSIONS { " and more" } else { "" };
            let others = others[..others.len().min(MOST_EXTENSIONS)].join(", ");
            console.note(format_args!(
                "passing over files that hold no frames: {}{more}",
                printable(&others)
            ));
        }
        let cameras = if files.paths().is_empty() { Cameras::default() } else { self.cameras() };
        Footage::with_cameras(files, self.every, cameras)
    }
}

/// The batch for scoring this footage, of which the frames may be kept whole.
pub fn batch_for(detector: &Detector, footage: &Footage, whole_pictures: bool) -> usize {
    let batch = detector.batch_for(footage.count().unwrap_or(1 << 20));
    if whole_pictures { batch.min(4) } else { batch }
}
