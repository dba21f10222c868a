//! `oddroad train`

use std::path::PathBuf;

use clap::Args;
use oddroad::data::{Format, ImageFiles, Output, Size};
use oddroad::models::ganomaly::{Architecture, LossWeights, Scorer};
use oddroad::{Method, Result, Settings, Training};

use super::options::DeviceOption;
use super::{Console, progress};

const DEFAULT: Settings = Settings::DEFAULT;

/// Learn what known frames look like, and write a model
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad train known/ --out known.safetensors --size 128x72 --epochs 5")]
pub struct Train {
    /// Known frames: images, folders, .txt lists of paths, or - for a list on standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The kind of detector
    #[arg(long, default_value_t = DEFAULT.method)]
    method: Method,
    /// The size that frames are stretched to
    #[arg(long, value_name = "WxH", default_value_t = DEFAULT.format.size)]
    size: Size,
    /// Reduce frames to one channel
    #[arg(long, alias = "gray")]
    grey: bool,
    /// Passes over the frames
    #[arg(long, value_name = "N", default_value_t = DEFAULT.epochs)]
    epochs: usize,
    /// Frames in a step
    #[arg(long, value_name = "N", default_value_t = DEFAULT.batch)]
    batch: usize,
    /// Adam's step size
    #[arg(long, value_name = "X", default_value_t = DEFAULT.learning_rate)]
    learning_rate: f64,
    /// Decides the first weights and the order of the frames
    #[arg(long, value_name = "N", default_value_t = DEFAULT.seed)]
    seed: u64,
    /// The share of known frames that may be called novel
    #[arg(long, value_name = "RATE", default_value_t = DEFAULT.false_alarm_rate)]
    false_alarm_rate: f64,
    /// Known frames to calibrate on, in place of a fifth of DATA. May be repeated
    #[arg(long, value_name = "DATA")]
    calibrate: Vec<PathBuf>,
    /// What novelty is measured by
    #[arg(long, value_name = "NAME", default_value_t = DEFAULT.scorer)]
    scorer: Scorer,
    /// The weights of the adversarial, contextual and encoder losses
    #[arg(long, value_name = "A,C,E", default_value_t = DEFAULT.loss_weights)]
    loss_weights: LossWeights,
    /// The length of the latent vector
    #[arg(long, value_name = "N", default_value_t = DEFAULT.architecture.latent)]
    latent: usize,
    /// The channels of the first feature map, which double at each smaller one up to 512
    #[arg(long, value_name = "N", default_value_t = DEFAULT.architecture.base_width)]
    base_width: usize,
    #[command(flatten)]
    device: DeviceOption,
}

impl Train {
    pub fn run(self, console: &Console) -> Result<()> {
        let settings = self.settings();
        settings.check()?;
        let mut frames = ImageFiles::find(&self.data)?;
        let mut held_out = ImageFiles::find(&self.calibrate)?;
        let sources = self.data.iter().chain(&self.calibrate);
        Output::check(&self.out, sources.chain(frames.paths()).chain(held_out.paths()))?;

        // A frame on both sides would calibrate the model on what it was fitted to.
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
        let detector = training.run(&frames)?;
        detector.save(&self.out)?;
        let summary = detector.summary();
        console.note(format_args!(
            "wrote {}: fitted on {} frames, calibrated on {}",
            self.out.display(),
            summary.provenance.fitted_frames,
            summary.calibration_frames,
        ));
        Ok(())
    }

    fn settings(&self) -> Settings {
        let Self { latent, base_width, .. } = *self;
        Settings {
            method: self.method,
            format: Format { size: self.size, grey: self.grey },
            architecture: Architecture { latent, base_width, ..DEFAULT.architecture },
            loss_weights: self.loss_weights,
            scorer: self.scorer,
            epochs: self.epochs,
            batch: self.batch,
            learning_rate: self.learning_rate,
            seed: self.seed,
            false_alarm_rate: self.false_alarm_rate,
        }
    }
}
