//! A checkpoint: every variable of a training step, and some state as JSON. Only the version that
//! wrote one reads it.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tensors::{Reader, Refusal, Writer};
use super::{read_network, write_network};
use crate::data::Output;
use crate::graph::Variables;
use crate::{Error, Result};

const HEADER: &str = r#"{"checkpoint":true}"#;

pub fn write_checkpoint(path: &Path, state: &impl Serialize, variables: &Variables) -> Result<()> {
    let mut file = Writer::default();
    write_network(&mut file, variables);
    file.put_json("state", state);
    Output::save(path, &file.finish(HEADER.into()))
}

/// Returns the state, and reads the variables too if that is `wanted`.
pub fn read_checkpoint<T: DeserializeOwned>(
    path: &Path,
    variables: &mut Variables,
    wanted: impl FnOnce(&T) -> bool,
) -> Result<T> {
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    let read = Reader::new(&bytes, HEADER).and_then(|file| {
        let state = file.json("state")?;
        if wanted(&state) {
            read_network(&file, variables, |name| Some(name.into()))?;
        }
        Ok(state)
    });
    read.map_err(|Refusal(cause, _)| {
        let problem = format!("cannot open the checkpoint {}: {cause}", path.display());
        Error::invalid(problem, "delete it or move it away, to start again")
    })
}
