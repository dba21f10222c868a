//! What the examples that reproduce the papers share.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use oddroad::data::Output;
use oddroad::report::Chart;
use oddroad::stats::{auroc, auroc_interval};
use oddroad::{Device, Event, Result};

#[derive(Args)]
pub struct Run {
    /// The folder for the figures
    #[arg(long, value_name = "DIR", default_value = "figures")]
    pub out: PathBuf,
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// auto, gpu, cpu, or a number or name from `oddroad devices`
    #[arg(long, default_value = "auto")]
    device: String,
}

impl Run {
    pub fn device(&self) -> Result<Device> {
        Device::open(&self.device).inspect(|device| eprintln!("device: {device}"))
    }

    pub fn save(&self, name: &str, chart: &Chart) -> Result<()> {
        let path = self.out.join(name);
        Output::save(&path, chart.svg().as_bytes()).map(|()| eprintln!("wrote {}", path.display()))
    }
}

/// Prints every fiftieth step's losses, and stops at a frame that cannot be read.
pub fn show_losses(event: Event) -> Result<()> {
    match event {
        Event::Step(it) if it.step.is_multiple_of(50) => {
            eprintln!("step {}/{}: {:.3?}", it.step, it.steps, it.losses)
        }
        Event::Unreadable(error) => return Err(error),
        _ => {}
    }
    Ok(())
}

/// The AUROC and its 95% interval, as a cell of a table.
pub fn auroc_cell(normal: &[f32], novel: &[f32]) -> String {
    let auroc = auroc(normal, novel);
    let [low, high] = auroc_interval(auroc, normal.len(), novel.len());
    format!("{auroc:.3} ({low:.2} to {high:.2})")
}

/// Starts a Markdown table.
pub fn print_heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn exit_code(outcome: Result<()>) -> ExitCode {
    u8::from(outcome.inspect_err(|error| eprintln!("error: {error}")).is_err()).into()
}
