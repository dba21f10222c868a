//! `oddroad train`

use std::path::PathBuf;

use clap::Args;
use oddroad::data::{ImageFiles, Output};
use oddroad::{Result, Training, Weights};

use super::options::DeviceOption;
use super::settings::SettingsOptions;
use super::{Console, info, progress};

/// Learn what known frames look like, and write a model
#[derive(Args)]
#[command(after_help = "\
Examples:
  oddroad train known/ --out known.safetensors
  oddroad train known/ --out refit.safetensors --weights known.safetensors --epochs 0 --nu 0.1")]
pub struct Train {
    /// Known frames: images, folders, .txt lists of paths, or - for a list on standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Known frames to calibrate on, in place of a fifth of DATA. May be repeated
    #[arg(long, value_name = "DATA")]
    calibrate: Vec<PathBuf>,
    /// Start from this model's network and settings, or from a converted GANomaly generator. With --epochs 0, only refit the later stages
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
    #[command(flatten)]
    settings: SettingsOptions,
}

impl Train {
    pub fn run(self, console: &Console) -> Result<()> {
        let start = self.weights.as_ref().map(Weights::load).transpose()?;
        let settings = self.settings.resolve(console, start.as_ref().map(Weights::settings))?;
        let mut frames = ImageFiles::find(&self.data)?;
        let mut held_out = ImageFiles::find(&self.calibrate)?;
        let sources = self.data.iter().chain(&self.calibrate).chain(&self.weights);
        Output::check(&self.out, sources.chain(frames.paths()).chain(held_out.paths()))?;

        let repeats =
            held_out.remove_repeats(&ImageFiles::default()) + frames.remove_repeats(&held_out);
        if repeats > 0 {
            console.note(format_args!("{repeats} frames were given twice, and each is used once"));
        }

        let device = self.device.open(console)?;
        let mut training = Training::new(&device, &settings).observe(progress::observer(console));
        if !self.calibrate.is_empty() {
            training = training.calibrate_on(&held_out);
        }
        if let Some(start) = start {
            if !start.knows_its_frames() && self.calibrate.is_empty() {
                console.note(
                    "warning: calibrating on a fifth of DATA, which must be new to these weights\n  \
                     if they were trained on it, give other known frames with --calibrate",
                );
            }
            training = training.start_from(start);
        }
        let detector = training.run(&frames)?;
        detector.save(&self.out)?;
        let summary = detector.summary();
        info::describe_pca(&summary).inspect(|pca| console.note(pca));
        console.note(format_args!(
            "wrote {}: fitted on {} frames, calibrated on {}",
            self.out.display(),
            summary.provenance.fitted_frames,
            summary.calibration_frames,
        ));
        Ok(())
    }
}
