//! Pretrained weights, from Hugging Face's usual cache or else from the hub itself.

use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};

#[cfg(feature = "download")]
use super::download::download;
use crate::data::Output;
use crate::pipeline::Published;
use crate::{Error, Result};

const HUB: &str = "https://huggingface.co";

/// The path and the bytes of a published file. `announce` is given its name and size before a download.
pub fn fetch(
    published: Published,
    announce: impl FnOnce(&'static str, u64) -> Result<()>,
) -> Result<(PathBuf, Vec<u8>)> {
    let Published { name, revision, bytes, sha256 } = published;
    let folder = cache().join(format!("models--{}", name.replace('/', "--")));
    let path = folder.join("snapshots").join(revision).join("model.safetensors");
    let mut cached =
        [path.clone(), folder.join("blobs").join(sha256)].into_iter().flat_map(fs::read);
    if let Some(file) = cached.find(|file| published.is(file)) {
        return Ok((path, file));
    }

    let file = match is_set("HF_HUB_OFFLINE") {
        true => Err("HF_HUB_OFFLINE is set".into()),
        false => announce(name, bytes).map(|()| published.download())?,
    };
    let file = file.map_err(|cause| {
        Error::invalid(
            format!(
                "the weights of {name} are not in the cache, and cannot be downloaded: {cause}"
            ),
            format!(
                "fetch {} elsewhere and give it as starting weights,\n  \
                 or train the method convae, classifier or ganomaly, which need no download",
                published.address(HUB),
            ),
        )
    })?;
    // A cache that cannot be written only costs another download.
    Output::save(&path, &file).ok();
    Ok((path, file))
}

impl Published {
    fn address(&self, hub: &str) -> String {
        format!(
            "{}/{}/resolve/{}/model.safetensors",
            hub.trim_end_matches('/'),
            self.name,
            self.revision
        )
    }

    fn is(&self, file: &[u8]) -> bool {
        Sha256::digest(file).iter().map(|byte| format!("{byte:02x}")).collect::<String>()
            == self.sha256
    }

    fn download(&self) -> Result<Vec<u8>, String> {
        let hub = variable("HF_ENDPOINT").unwrap_or(HUB.into());
        let file = download(&self.address(&hub), token().as_deref(), self.bytes)?;
        if self.is(&file) { Ok(file) } else { Err("what came is not that file".into()) }
    }
}

#[cfg(not(feature = "download"))]
fn download(_address: &str, _token: Option<&str>, _bytes: u64) -> Result<Vec<u8>, String> {
    Err("this build of oddroad lacks the `download` feature".into())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_set(name: &str) -> bool {
    variable(name).is_some_and(|it| ["1", "ON", "YES", "TRUE"].contains(&&*it.to_uppercase()))
}

/// The path in a variable, with `~` and other variables expanded.
fn path_in(name: &str) -> Option<PathBuf> {
    let home = || dirs::home_dir()?.into_os_string().into_string().ok();
    Some(
        shellexpand::full_with_context_no_errors(&variable(name)?, home, variable)
            .into_owned()
            .into(),
    )
}

fn home() -> PathBuf {
    let usual = || {
        path_in("XDG_CACHE_HOME")
            .unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"))
    };
    path_in("HF_HOME").unwrap_or_else(|| usual().join("huggingface"))
}

fn cache() -> PathBuf {
    path_in("HF_HUB_CACHE")
        .or_else(|| path_in("HUGGINGFACE_HUB_CACHE"))
        .unwrap_or_else(|| home().join("hub"))
}

/// The token in `HF_TOKEN`, or else the one that `hf auth login` has saved.
fn token() -> Option<String> {
    let saved = || {
        fs::read_to_string(path_in("HF_TOKEN_PATH").unwrap_or_else(|| home().join("token"))).ok()
    };
    let token = variable("HF_TOKEN").or_else(saved)?.trim().to_owned();
    (!token.is_empty() && !is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")).then_some(token)
}
