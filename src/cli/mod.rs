//! Parses the command line, runs one command, and turns its outcome into an exit code.

mod bench;
mod check;
mod completions;
mod console;
mod demo;
mod devices;
mod eval;
mod flags;
mod info;
mod maps;
mod monitor;
mod options;
mod outputs;
mod progress;
mod rows;
mod score;
mod select;
mod settings;
mod split;
mod train;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;
use console::Console;
use oddroad::Error;

/// Novelty detection for driving scenes, on any GPU, without CUDA
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
Example:
  oddroad train known/ --out known.safetensors
  oddroad score known.safetensors new/

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 done but some inputs were left out."
)]
enum Command {
    Demo(demo::Demo),
    Train(Box<train::Train>),
    Score(score::Score),
    Eval(eval::Eval),
    Monitor(monitor::Monitor),
    Select(select::Select),
    Split(split::Split),
    Info(info::Info),
    Devices(devices::Devices),
    Check(check::Check),
    Bench(bench::Bench),
    Completions(completions::Completions),
}

pub fn main() -> ExitCode {
    let console = Console::default();
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(help) if !help.use_stderr() => help.exit(),
        // The message repeats the argument, which may be an address with a password.
        Err(error) => {
            error.to_string().lines().for_each(|line| console.note(oddroad::text::printable(line)));
            return ExitCode::from(2);
        }
    };
    let outcome = match command {
        Command::Demo(command) => command.run(&console),
        Command::Train(command) => command.run(&console),
        Command::Score(command) => command.run(&console),
        Command::Eval(command) => command.run(&console),
        Command::Monitor(command) => command.run(&console),
        Command::Select(command) => command.run(&console),
        Command::Split(command) => command.run(&console),
        Command::Info(command) => command.run(&console),
        Command::Devices(command) => command.run(&console),
        Command::Check(command) => command.run(&console),
        Command::Bench(command) => command.run(&console),
        Command::Completions(command) => command.run(&console),
    };
    match (outcome, console.unreadable_count()) {
        (Ok(()), 0) => ExitCode::SUCCESS,
        (Ok(()), count) => {
            console.note(format_args!(
                "warning: {count} of the inputs could not be read or were left out"
            ));
            ExitCode::from(3)
        }
        // The reader has all that it wants, as with `| head`.
        (Err(Error::Io { source, .. }), _) if source.kind() == ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        (Err(error), _) => {
            console.note(format_args!("error: {}", flags::named_in(&error)));
            ExitCode::from(if matches!(error, Error::Setting { .. }) { 2 } else { 1 })
        }
    }
}
