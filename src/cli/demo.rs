//! `oddroad demo`

use std::path::PathBuf;

use clap::Args;
use oddroad::{Result, demo};

use super::options::DeviceOption;
use super::{Console, eval, progress};

/// Train and evaluate on synthetic road scenes, with nothing to download
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad demo --out /tmp/demo")]
pub struct Demo {
    /// The folder for the scenes, the model and the report
    #[arg(long, value_name = "DIR", default_value = "oddroad-demo")]
    out: PathBuf,
    #[command(flatten)]
    device: DeviceOption,
}

impl Demo {
    pub fn run(self, console: &Console) -> Result<()> {
        let device = self.device.open(console)?;
        console.note("training a small GANomaly on synthetic scenes of a road on a clear day");
        let outcome = demo::run(&device, &self.out, progress::observer(console))?;
        console.print("These scenes are synthetic. Real ones are much harder.\n")?;
        eval::print_table(console, &outcome.evaluation)?;
        console.print(format_args!(
            "\nThe report: {}\nScenes beside their reconstructions: {}\nTry: oddroad score {} {}",
            outcome.report.display(),
            outcome.picture.display(),
            outcome.model.display(),
            outcome.scenes.join("novel").display(),
        ))
    }
}
