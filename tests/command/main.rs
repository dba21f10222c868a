//! The `oddroad` command, as users run it.

mod bags;
mod cameras;
mod damaged_video;
mod devices;
mod faults;
mod files;
mod framing;
mod hub;
mod image_forms;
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
mod trust;
mod video;
mod weights;
mod whole_path;
mod workspace;
