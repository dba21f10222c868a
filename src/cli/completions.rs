//! `oddroad completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use oddroad::Result;

use super::{Command, Console};

/// Print the script that completes oddroad's commands in a shell
#[derive(Args)]
#[command(after_help = "\
Example:
  oddroad completions bash > ~/.local/share/bash-completion/completions/oddroad")]
pub struct Completions {
    /// The shell to write it for
    shell: Shell,
}

impl Completions {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "oddroad", &mut script);
        console.print(String::from_utf8_lossy(&script))
    }
}
