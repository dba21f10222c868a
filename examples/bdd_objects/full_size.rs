//! The paper's second research question: can GANomaly reconstruct large colour frames?

use std::path::PathBuf;

use image::DynamicImage;
use oddroad::data::{Format, Frames, ImageFiles, Output, Size};
use oddroad::models::ganomaly::Architecture;
use oddroad::report::side_by_side;
use oddroad::{Device, Result, Settings, Training};

use crate::common::{Run, print_heading, show_losses};
use crate::paper;

#[derive(clap::Args)]
#[group(id = "large")]
pub struct Options {
    /// Large frames to train a second GANomaly on, of which the last sixth are held out
    #[arg(long, value_name = "FRAMES")]
    full_size: Option<PathBuf>,
    #[arg(long, value_name = "WxH", default_value = "640x360")]
    full_size_at: Size,
    #[arg(long, value_name = "N", default_value_t = 190)]
    full_size_epochs: usize,
    /// The channels of its first feature map
    #[arg(long, value_name = "N", default_value_t = 64)]
    full_size_width: usize,
}

impl Options {
    pub fn reconstruct(&self, device: &Device, run: &Run) -> Result<()> {
        let Some(folder) = &self.full_size else { return Ok(()) };
        let (files, base_width) = (ImageFiles::find([folder])?, self.full_size_width);
        let format = Format { size: self.full_size_at, grey: false };
        let resized = |index| Ok(format.picture(format.prepare(&*files.frame(index)?)?));
        let frames = (0..files.count()).map(resized).collect::<Result<Vec<_>>>()?;
        let (fitted, held_out) = frames.split_at(frames.len() - frames.len() / 6);

        let architecture =
            Architecture { base_width, max_width: 8 * base_width, ..Architecture::AUTHORS };
        let network = paper(architecture).with_size(format.size).with_epochs(self.full_size_epochs);
        let settings = Settings {
            seed: run.seed,
            // Nothing is flagged here, and this rate needs only one frame to calibrate.
            false_alarm_rate: 0.5,
            ..Settings::new(network.with_schedule(|schedule| schedule.batch = 4))
        };
        let training = Training::new(device, &settings).calibrate_on(&held_out);
        let detector = training.observe(show_losses).run(&fitted)?;

        let sum =
            |index| fitted.iter().map(|frame| usize::from(frame.as_bytes()[index])).sum::<usize>();
        let mean = (0..format.shape(1).size()).map(|index| (sum(index) / fitted.len()) as u8);
        let mean = format.picture(mean.collect());
        print_heading(
            &format!("PSNR at {}, in dB", format.size),
            &["Frames", "GANomaly", "The mean fitted frame"],
        );
        for (name, frames) in [("fitted", fitted), ("held-out", held_out)] {
            let reconstructed = detector.reconstruct(device, &frames)?;
            let (ours, trivial) =
                (mean_psnr(frames, &reconstructed), mean_psnr(frames, std::iter::repeat(&mean)));
            println!("| {} {name} | {ours:.1} | {trivial:.1} |", frames.len());
            let sheet =
                side_by_side(&frames[..frames.len().min(3)], &reconstructed, format.size, 1);
            Output::save_png(&run.out.join(format!("full-size-{name}.png")), &sheet)?;
        }
        Ok(())
    }
}

fn mean_psnr<'a>(
    frames: &[DynamicImage],
    others: impl IntoIterator<Item = &'a DynamicImage>,
) -> f64 {
    let psnr = |(frame, other): (&DynamicImage, &DynamicImage)| {
        let pairs = frame.as_bytes().iter().zip(other.as_bytes());
        let squares: f64 = pairs.map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
        10.0 * (255.0 * 255.0 * frame.as_bytes().len() as f64 / squares).log10()
    };
    frames.iter().zip(others).map(psnr).sum::<f64>() / frames.len() as f64
}
