//! The `oddroad` command, as users run it.

mod files;
mod modular;
mod other_commands;
mod score;
mod split;
mod train;
mod weights;
mod whole_path;
mod workspace;
