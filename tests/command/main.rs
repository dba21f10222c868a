//! The `oddroad` command, as users run it.

mod files;
mod modular;
mod other_commands;
mod score;
mod train;
mod whole_path;
mod workspace;
