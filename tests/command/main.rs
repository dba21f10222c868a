//! The `oddroad` command, as users run it.

mod devices;
mod faults;
mod files;
mod maps;
mod modular;
mod monitor;
mod old_models;
mod other_commands;
mod pretrained;
mod report;
mod score;
mod select;
mod split;
mod train;
mod video;
mod weights;
mod whole_path;
mod workspace;
