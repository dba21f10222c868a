//! Keeps outputs from replacing what a user needs.

use std::path::{Path, PathBuf};

use oddroad::data::Output;
use oddroad::{Detector, Error, Result};

/// Fails now, before any long work, if an output cannot be written, or would replace an input, a
/// model or another output.
pub fn check(outputs: &[Option<&Path>], inputs: &[&[PathBuf]]) -> Result<()> {
    let outputs: Vec<_> = outputs.iter().flatten().copied().collect();
    for (index, &output) in outputs.iter().enumerate() {
        Output::check(output, inputs.iter().copied().flatten())?;
        let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let problem = if outputs[..index].iter().any(|other| place(other) == place(output)) {
            "is given for two outputs"
        } else if output.is_file() && Detector::load(output).is_ok() {
            "is a model, which the output would replace"
        } else {
            continue;
        };
        return Err(Error::invalid(
            format!("{} {problem}", output.display()),
            "give each output a name of its own",
        ));
    }
    Ok(())
}
