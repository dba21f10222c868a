//! `oddroad train`

use std::cell::Cell;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use oddroad::data::{Crop, Depth, Footage, Frames, Framing, ImageFiles, Mask, Output, OutputKind};
use oddroad::text::shown;
use oddroad::{Checkpoint, Event, Result, StrangeFrame, Training, Weights};

use super::options::{DeviceOption, VideoOption};
use super::settings::SettingsOptions;
use super::{Console, info, progress};

/// The frames that are listed as least like the rest.
const STRANGEST: usize = 20;
const FRAMES: &str = "The frames";

/// Learn what known frames look like, and write a model
#[derive(Args)]
#[command(after_help = "\
Examples:
  oddroad train known/ --out known.safetensors
  oddroad train known/ --out fast.safetensors --method resnet
  oddroad train known/ --out cyclists.safetensors --watch cyclist='a cyclist'")]
pub struct Train {
    /// Known frames: images, videos, MCAP bags, folders, .txt lists of paths, .csv files of rows, or - for
    /// a list on standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Known frames to calibrate on, in place of DATA's own, as for a fixed camera. May be repeated
    #[arg(long, value_name = "DATA")]
    calibrate: Vec<PathBuf>,
    /// Start from this model's network and settings, from a pretrained method's model.safetensors,
    /// or from a converted GANomaly generator. With --epochs 0, only refit PCA and the scorers. May be
    /// repeated for an ensemble
    #[arg(long, value_name = "FILE")]
    weights: Vec<PathBuf>,
    /// Go on from MODEL.checkpoint, and refuse it if the frames or the settings have changed
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    video: VideoOption,
    #[command(flatten)]
    device: DeviceOption,
    /// Look only at this part of each frame: its left, top, width and height, in pixels of the known frames
    #[arg(long, value_name = "X,Y,W,H", help_heading = FRAMES)]
    crop: Option<Crop>,
    /// Ignore the pixels that are not black in this picture of a whole frame, such as a bonnet or a clock
    #[arg(long, value_name = "MASK.png", help_heading = FRAMES)]
    ignore: Option<PathBuf>,
    /// The bits that 16-bit frames use [default: as the known frames show]
    #[arg(long, value_name = "N", help_heading = FRAMES)]
    bit_depth: Option<u8>,
    #[command(flatten)]
    settings: SettingsOptions,
}

impl Train {
    pub fn run(self, console: &Console) -> Result<()> {
        let start = self.weights.iter().map(Weights::load).collect::<Result<Vec<_>>>()?;
        let settings =
            self.settings.resolve(console, &Vec::from_iter(start.iter().map(Weights::settings)))?;
        let (framing, footage) = (self.framing(start.first())?, self.footage(console)?);
        let device = self.device.open(console)?;
        let name = |error| {
            console.unreadable(&error);
            Ok(())
        };
        let frames = footage[0].indexed_with(&settings.formats(), &framing, name)?;
        let framing = frames.framing().expect("indexed frames have one");
        if let Some(depth) =
            framing.depth().filter(|&it| it != Depth::Bytes && self.bit_depth.is_none())
        {
            console.note(format_args!("the known frames have {depth}; if not, give --bit-depth"));
        }
        let held_out = footage[1].indexed_with(&settings.formats(), framing, name)?;

        let (strangest, mut show) = (&Cell::default(), progress::observer(console));
        let mut training =
            Training::new(&device, &settings).list_strangest(STRANGEST).observe(move |event| {
                let Event::Strangest(frames) = event else { return show(event) };
                strangest.set(frames);
                Ok(())
            });
        if !self.calibrate.is_empty() {
            training = training.calibrate_on(&held_out);
        }
        for start in start {
            if !start.knows_its_frames() && self.calibrate.is_empty() {
                console.note(
                    "warning: calibrating on a fifth of DATA, which must be new to these weights\n  \
                     if they were trained on it, give other known frames with --calibrate",
                );
            }
            training = training.start_from(start);
        }
        // A pipe has no place beside it, and may be standard output.
        let is_file = !Output::is_stream(&self.out);
        let path = OsString::from_iter([self.out.as_os_str(), ".checkpoint".as_ref()]).into();
        let checkpoint = Checkpoint { path, resume: self.resume };
        if is_file {
            training = training.checkpoint(checkpoint.clone());
        }
        let detector = training.run(&frames)?;
        detector.save(&self.out)?;
        for network in settings.networks.iter().filter(|network| is_file && network.trains()) {
            checkpoint.of_network(&settings, network.method().name()).remove()?;
        }

        let summary = detector.summary();
        summary.networks.iter().filter_map(info::describe_pca).for_each(|pca| console.note(pca));
        for details in summary.networks.iter().map(|network| &network.details) {
            if let Some(nu) = details.get("tuned_nu").filter(|nu| !nu.is_null()) {
                console.note(format_args!(
                    "the tuned SVM has nu {nu} and gamma {}",
                    details["fitted_gamma"]
                ));
            }
        }
        info::describe_drives(&summary).iter().for_each(|line| console.note(line));
        let (out, fitted, calibrated) = (
            shown(&self.out),
            summary.networks[0].history.fitted_frames,
            summary.calibration_frames,
        );
        console.note(format_args!(
            "wrote {out}: fitted on {fitted} frames, calibrated on {calibrated}"
        ));
        if is_file { print_strangest(console, &strangest.take()) } else { Ok(()) }
    }

    /// What was given, over the crop and the mask of the starting model.
    fn framing(&self, start: Option<&Weights>) -> Result<Framing> {
        let mut framing = start.map(|start| start.framing().areas()).unwrap_or_default();
        if let Some(crop) = self.crop {
            framing = framing.with_crop(crop);
        }
        if let Some(mask) = &self.ignore {
            framing = framing.with_ignored(&Mask::read_marked(mask)?)?;
        }
        self.bit_depth.map_or(Ok(framing.clone()), |bits| framing.with_bit_depth(bits))
    }

    /// The frames to train on, and any to calibrate on.
    fn footage(&self, console: &Console) -> Result<[Footage; 2]> {
        let mut frames = ImageFiles::find(&self.data)?;
        let mut held_out = ImageFiles::find(&self.calibrate)?;
        let sources = self.data.iter().chain(&self.calibrate).chain(&self.weights);
        Output::check(
            &self.out,
            OutputKind::Model,
            sources.chain(frames.paths()).chain(held_out.paths()),
        )?;
        let repeats =
            held_out.remove_repeats(&ImageFiles::default()) + frames.remove_repeats(&held_out);
        if repeats > 0 {
            console.note(format_args!("{repeats} frames were given twice, and each is used once"));
        }
        Ok([self.video.footage(console, frames)?, self.video.footage(console, held_out)?])
    }
}

fn print_strangest(console: &Console, frames: &[StrangeFrame]) -> Result<()> {
    console.print(
        "The known frames least like the rest. Remove any that do not belong, and train again:",
    )?;
    let width =
        frames.iter().map(|frame| frame.place.to_string().chars().count()).max().unwrap_or(0);
    frames.iter().try_for_each(|StrangeFrame { place, score, why, .. }| {
        console.print(format_args!("{score:10.4}  {:width$}  {why}", place.to_string()))
    })
}
