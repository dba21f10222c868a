//! Results go to standard output, and everything else to standard error.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use oddroad::data::{Difference, Footage, Shot};
use oddroad::text::escaped_lines;
use oddroad::{Error, Finding, Result, Scoring};
use serde::Serialize;

use super::flags;

/// What messages call standard output.
pub const STANDARD_OUTPUT: &str = "standard output";

#[derive(Default)]
pub struct Console {
    bars: MultiProgress,
    unreadable: Cell<usize>,
    /// The ways in which frames have been said to differ from the known ones.
    differences: RefCell<HashSet<Difference>>,
}

impl Console {
    /// Writes a line of results.
    pub fn print(&self, line: impl Display) -> Result<()> {
        writeln!(io::stdout(), "{line}").map_err(Error::io("write", Path::new(STANDARD_OUTPUT)))
    }

    pub fn print_json(&self, value: &impl Serialize) -> Result<()> {
        self.print(serde_json::to_string(value).expect("results are plain data"))
    }

    /// Writes a line to standard error. If that is closed, the work still goes on.
    pub fn note(&self, line: impl Display) {
        let line = escaped_lines(&line.to_string());
        self.bars.suspend(|| writeln!(io::stderr(), "{line}").ok());
    }

    /// A function that writes a warning from any thread.
    pub fn warner(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let bars = self.bars.clone();
        move |warning| {
            drop(bars.suspend(|| writeln!(io::stderr(), "warning: {}", flags::named_in(&warning))))
        }
    }

    /// Names an input that is left out, which makes the exit code 3.
    pub fn unreadable(&self, error: &impl Display) {
        self.unreadable.set(self.unreadable.get() + 1);
        self.note(format_args!("warning: {}", flags::named_in(error)));
    }

    pub fn unreadable_count(&self) -> usize {
        self.unreadable.get()
    }

    /// A progress bar, which is drawn only on a terminal and is cleared when dropped. Without a
    /// length it only counts.
    pub fn bar(&self, length: Option<usize>) -> ProgressBar {
        let (bar, template) = match length {
            Some(length) => {
                (ProgressBar::new(length as u64), "{bar:24} {pos}/{len}, {eta} left  {wide_msg}")
            }
            None => (ProgressBar::no_length(), "{spinner} {pos} frames, {per_sec}"),
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.bars.add(bar).with_style(style).with_finish(ProgressFinish::AndClear)
    }

    /// Passes on the finding for each readable frame, and names the others.
    pub fn scan(
        &self,
        bar: &ProgressBar,
        scoring: &mut Scoring,
        footage: &Footage,
        mut each: impl FnMut(Shot, Finding) -> Result<()>,
    ) -> Result<()> {
        scoring.scan(footage, |shot, found| {
            bar.inc(1);
            match found {
                Ok(found) => {
                    self.note_differences(&shot, &found);
                    each(shot, found)?;
                }
                Err(error) => self.unreadable(&error),
            }
            Ok(())
        })
    }

    /// Says each way in which frames differ from the known ones, for the first such frame.
    fn note_differences(&self, Shot { place, .. }: &Shot, found: &Finding) {
        for &difference in
            found.differences.iter().filter(|&&it| self.differences.borrow_mut().insert(it))
        {
            let what = match difference {
                Difference::Shape(known) => {
                    format!("is {}, another shape than the known frames' {known}", found.size)
                }
                _ => "has no colour, unlike the known frames".into(),
            };
            self.note(format_args!(
                "warning: {place} {what}; that alone can make such frames novel"
            ));
        }
    }
}
