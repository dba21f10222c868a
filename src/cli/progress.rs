//! Shows how training goes: a bar on a terminal, and a line an epoch everywhere.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar};
use oddroad::{Event, Progress, Result};

use super::Console;

/// Without a bar, the longest that a long epoch stays silent.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

const MEGABYTE: u64 = 1_000_000;
/// Past this, training is long enough to say how to shorten it.
const LONG_TRAINING: Duration = Duration::from_secs(600);

pub fn observer(console: &Console) -> impl FnMut(Event) -> Result<()> {
    let (mut display, mut bar) = (None, ProgressBar::hidden());
    move |event| {
        if let Event::Fitting { frames, .. }
        | Event::Folds { frames, .. }
        | Event::SimulatingFaults(frames)
        | Event::Reading(frames)
        | Event::Calibrating(frames)
        | Event::LeavingOutDrives(frames) = event
        {
            (display, bar) = (None, console.bar(Some(frames)));
        }
        if let Event::Downloading { bytes, .. } = event {
            bar = console.bar(Some(bytes.div_ceil(MEGABYTE) as usize)).with_message("MB");
        }
        if let Event::Embedding(_) = event {
            bar = ProgressBar::hidden();
        }
        if let Event::Training(_) = event {
            display = None;
        }
        match event {
            Event::Step(progress) => {
                bar.finish_and_clear();
                display.get_or_insert_with(|| Display::new(console, &progress)).show(progress);
            }
            Event::Downloaded(bytes) => bar.set_position(bytes / MEGABYTE),
            Event::Frame => bar.inc(1),
            Event::Unreadable(error) => console.unreadable(&error),
            other => words(other).into_iter().for_each(|words| console.note(words)),
        }
        Ok(())
    }
}

fn words(event: Event) -> Option<String> {
    Some(match event {
        Event::Plan { downloads, duration } => plan_in_words(&downloads, duration)?,
        Event::Downloading { name, bytes } => {
            format!("downloading {name} from Hugging Face ({} MB)", bytes.div_ceil(MEGABYTE))
        }
        Event::Embedding(texts) => format!("embedding {texts} texts"),
        Event::SimulatingFaults(frames) => {
            format!("simulating camera faults on the known frames, {frames} in all")
        }
        Event::Resumed(0) => "there is no checkpoint, so training starts at the beginning".into(),
        Event::Resumed(steps) => format!("resuming from the checkpoint at step {steps}"),
        Event::CheckpointReplaced(change) => {
            format!("warning: starting again and replacing the checkpoint, because {change}")
        }
        Event::NotCheckpointed(error) => format!("warning: no checkpoint: {error}"),
        Event::CriticRedrawn => "the discriminator won outright and starts again".into(),
        Event::Skipped(steps) => {
            format!("{steps} steps overflowed f16, and were skipped to lower the loss's scale")
        }
        Event::Fitting { frames, of } if frames < of => format!(
            "fitting the scorers on {frames} frames, a sample of the {of} that fits in memory"
        ),
        Event::Fitting { frames, .. } => format!("fitting the scorers on {frames} frames"),
        Event::AlreadyFitted(frames) => format!(
            "the weights were fitted on {frames} of the held-out frames, which are left out"
        ),
        Event::Calibrating(frames) => format!("calibrating on {frames} held-out frames"),
        Event::Folds { method, frames, scenes } => {
            format!("calibrating {method} by folds on {frames} frames of {scenes} distinct scenes")
        }
        Event::Training(network) => format!("training {network}"),
        Event::Copies(frames) => {
            format!("{frames} frames equal held-out ones, and were not fitted on")
        }
        Event::CannotFlag("svm") => {
            "warning: with this gamma the svm scorer can flag no frame, since known frames reach \
             its highest score\n  refit with --weights MODEL --epochs 0 and a smaller --gamma"
                .into()
        }
        Event::CannotFlag(name) => format!("warning: the {name} scorer can flag no frame"),
        _ => return None,
    })
}

fn plan_in_words(downloads: &[(&str, u64)], duration: Option<Duration>) -> Option<String> {
    let files =
        downloads.iter().map(|(name, bytes)| format!("{name} ({} MB)", bytes.div_ceil(MEGABYTE)));
    let files = Vec::from_iter(files).join(" and ");
    let mut lines =
        Vec::from_iter((!files.is_empty()).then(|| format!("this will download {files}, once")));
    if let Some(duration) = duration {
        let then = if files.is_empty() { "" } else { " after that" };
        let quicker = if duration > LONG_TRAINING {
            "; fewer frames, or --every for video, take less"
        } else {
            ""
        };
        lines.push(format!("training will take about {}{then}{quicker}", HumanDuration(duration)));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

struct Display<'c> {
    console: &'c Console,
    bar: ProgressBar,
    /// The first step includes compiling, so the pace is measured from its end.
    first_step: (usize, Instant),
    last_line: Instant,
}

impl<'c> Display<'c> {
    fn new(console: &'c Console, &Progress { step, steps, .. }: &Progress) -> Self {
        let now = Instant::now();
        Self {
            console,
            bar: console.bar(Some(steps)).with_position(step as u64),
            first_step: (step, now),
            last_line: now,
        }
    }

    fn show(&mut self, Progress { step, steps, epoch_steps, losses }: Progress) {
        let epoch = format!("epoch {}/{}", step.div_ceil(epoch_steps), steps / epoch_steps);
        let losses: Vec<_> =
            losses.iter().map(|(name, loss)| format!("{name} {loss:.4}")).collect();
        let losses = losses.join(", ");
        self.bar.set_message(format!("{epoch}: {losses}"));
        self.bar.set_position(step as u64);

        let silent = self.bar.is_hidden() && self.last_line.elapsed() > LONGEST_SILENCE;
        if step.is_multiple_of(epoch_steps) || silent {
            let mut line = format!("{epoch}, step {step}/{steps}: {losses}");
            let (first, start) = self.first_step;
            if first < step && step < steps {
                let left = start.elapsed().mul_f64((steps - step) as f64 / (step - first) as f64);
                line += &format!(", {:#} left", HumanDuration(left));
            }
            self.console.note(line);
            self.last_line = Instant::now();
        }
    }
}
