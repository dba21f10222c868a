//! Embeds texts, with the tokenizer and the text encoder that are published with a network.

use std::fs;
use std::path::{Path, PathBuf};

use ndarray::Array3;
use tokenizers::EncodeOptions;

use super::hub::{TOKENIZER, WEIGHTS, Watcher};
use super::in_model;
use super::tensors::Reader;
use super::variables::read_variables;
use crate::detector::Network;
use crate::graph::{Feed, Trace, Variables};
use crate::pipeline::Embeddings;
use crate::text::shown;
use crate::{Device, Error, Result};

/// The texts in one run. It never varies, so that a text's embedding does not depend on the others.
const BATCH: usize = 4;

/// The embedding of each text, at unit length.
///
/// The encoder comes from the file of weights that the user gave, or else from the published one.
pub fn embed_texts(
    device: &Device,
    network: &Network,
    texts: &[String],
    watcher: Watcher,
) -> Result<Embeddings> {
    let (method, mut variables) = (&network.settings.method, Variables::new());
    let Some(encoder) = method.declare_text_encoder(&mut variables) else {
        return Err(Error::invalid(
            format!("{} cannot embed texts", method.name()),
            "train the method siglip",
        ));
    };
    let (path, bytes) = file(network, TOKENIZER, watcher)?;
    let ids = token_ids(&path, &bytes, texts)?;
    let (path, bytes) = file(network, WEIGHTS, watcher)?;
    Reader::unchecked(&bytes)
        .and_then(|file| read_variables(&file, &mut variables, |name| Some(name.into())))
        .map_err(|error| in_model(&path, error))?;
    drop(bytes);

    let look_up = |(text, ids): (&String, Vec<u32>)| {
        let problem = format!(
            "the text that ends in {:?} is too long for {}",
            &text[text.ceil_char_boundary(text.len().saturating_sub(40))..],
            method.name()
        );
        encoder
            .look_up(&variables, &ids)
            .ok_or_else(|| Error::invalid(problem, "describe it in under 40 common English words"))
    };
    let inputs: Vec<Array3<f32>> = texts.iter().zip(ids).map(look_up).collect::<Result<_>>()?;
    let Some((height, width, channels)) = inputs.first().map(|input| input.dim()) else {
        return Ok(Embeddings::new());
    };
    let trace = Trace::new(&variables);
    let embedded = encoder.forward(&variables, trace.input([BATCH, height, width, channels]));
    let mut program = device.compile(&trace.finish(&[embedded.unit_length()])?, &variables)?;

    let mut embeddings = Embeddings::new();
    for (texts, inputs) in texts.chunks(BATCH).zip(inputs.chunks(BATCH)) {
        let batch = Vec::from_iter(inputs.iter().cycle().take(BATCH).flatten().copied());
        let outputs = program.run(&[Feed::Floats(&batch)])?;
        embeddings.extend(
            texts.iter().cloned().zip(outputs[0].rows().into_iter().map(|row| row.to_owned())),
        );
    }
    Ok(embeddings)
}

/// The path and the bytes of [`WEIGHTS`] or [`TOKENIZER`].
fn file(network: &Network, name: &str, watcher: Watcher) -> Result<(PathBuf, Vec<u8>)> {
    let path = match (&network.weights_file, network.settings.method.published()) {
        (Some(given), _) if name == WEIGHTS => given.clone(),
        (Some(given), _) => given.with_file_name(name),
        (None, Some(published)) => return published.fetch(name, watcher),
        (None, None) => {
            let problem = "a model holds no text encoder, and this network's is not published";
            return Err(Error::invalid(problem, "start from the network's own file of weights"));
        }
    };
    let remedy = format!("put the network's {TOKENIZER} in the same folder as its weights");
    match fs::read(&path) {
        Ok(bytes) => Ok((path, bytes)),
        Err(error) => Err(Error::invalid(Error::io("read", &path)(error).to_string(), remedy)),
    }
}

fn token_ids(path: &Path, tokenizer: &[u8], texts: &[String]) -> Result<Vec<Vec<u32>>> {
    let encode = || {
        let (tokenizer, options) = (tokenizers::from_bytes(tokenizer)?, EncodeOptions::default());
        texts
            .iter()
            .map(|text| Ok(tokenizer.encode(text.as_str(), &options).wait()?[0].ids().to_vec()))
            .collect::<tokenizers::Result<_>>()
    };
    encode().map_err(|error: tokenizers::Error| {
        let problem = format!("cannot use the tokenizer {}: {error}", shown(path));
        Error::invalid(problem, "give the one that is published with the weights")
    })
}
