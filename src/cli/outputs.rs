//! Keeps outputs from replacing what a user needs.

use std::path::{Path, PathBuf};

use oddroad::data::{Output, OutputKind};
use oddroad::{Error, Result};

/// Fails now, before any long work, if an output cannot be written, or would replace an input,
/// another output or a file of another kind.
pub fn check(outputs: &[(Option<&Path>, OutputKind)], inputs: &[&[PathBuf]]) -> Result<()> {
    let outputs: Vec<_> = outputs.iter().filter_map(|&(path, kind)| Some((path?, kind))).collect();
    for (index, &(output, kind)) in outputs.iter().enumerate() {
        Output::check(output, kind, inputs.iter().copied().flatten())?;
        let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        if outputs[..index].iter().any(|&(other, _)| place(other) == place(output)) {
            let problem = format!("{} is given for two outputs", output.display());
            return Err(Error::invalid(problem, "give each output a name of its own"));
        }
    }
    Ok(())
}
