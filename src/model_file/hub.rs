//! Pretrained weights, from Hugging Face's usual cache or else from the hub itself.

use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};

#[cfg(feature = "download")]
use super::download::download;
use crate::data::Output;
use crate::pipeline::{Published, PublishedFile};
use crate::{Error, Result};

const HUB: &str = "https://huggingface.co";

/// The names of the files, which lie side by side in the cache as in any folder that the user gives.
pub const WEIGHTS: &str = "model.safetensors";
pub const TOKENIZER: &str = "tokenizer.json";

/// How a download goes.
pub enum Download {
    /// A file of this repository, with this many bytes, is about to be downloaded.
    Started(&'static str, u64),
    /// This many of its bytes have come.
    Received(u64),
}

/// Is told how a download goes, and stops it by failing.
pub type Watcher<'a> = &'a mut dyn FnMut(Download) -> Result<()>;

impl Published {
    /// The bytes that the cache lacks. It goes by the files' lengths alone.
    pub(crate) fn bytes_to_download(&self) -> u64 {
        let is_missing = |&(name, file): &(&str, PublishedFile)| {
            !self.places(name, file).iter().flat_map(fs::metadata).any(|it| it.len() == file.bytes)
        };
        self.files().filter(is_missing).map(|(_, file)| file.bytes).sum()
    }

    /// The path and the bytes of [`WEIGHTS`] or [`TOKENIZER`].
    pub(super) fn fetch(&self, name: &str, watcher: Watcher) -> Result<(PathBuf, Vec<u8>)> {
        let unpublished =
            || Error::invalid(format!("{} has no {name}", self.name), "give starting weights");
        let (_, file) = self.files().find(|it| it.0 == name).ok_or_else(unpublished)?;
        let places = self.places(name, file);
        let path = places[0].clone();
        if let Some(bytes) = places.into_iter().flat_map(fs::read).find(|bytes| file.is(bytes)) {
            return Ok((path, bytes));
        }
        if is_set("HF_HUB_OFFLINE") {
            return Err(self.unavailable("HF_HUB_OFFLINE is set"));
        }
        watcher(Download::Started(self.name, file.bytes))?;
        let (hub, mut watched) = (variable("HF_ENDPOINT").unwrap_or(HUB.into()), Ok(()));
        let bytes =
            download(&self.address(&hub, name), token().as_deref(), file.bytes, &mut |received| {
                watched = watcher(Download::Received(received));
                watched.is_ok()
            });
        let bytes = watched.and(bytes.map_err(|cause| self.unavailable(&cause)))?;
        if !file.is(&bytes) {
            return Err(self.unavailable("what came is not that file"));
        }
        // A cache that cannot be written only costs another download.
        Output::save(&path, &bytes).ok();
        Ok((path, bytes))
    }

    fn files(&self) -> impl Iterator<Item = (&'static str, PublishedFile)> {
        [(WEIGHTS, self.weights)].into_iter().chain(self.tokenizer.map(|file| (TOKENIZER, file)))
    }

    /// Where the cache may have a file. A download goes to the first place.
    fn places(&self, name: &str, file: PublishedFile) -> [PathBuf; 2] {
        let folder = cache().join(format!("models--{}", self.name.replace('/', "--")));
        [
            folder.join("snapshots").join(self.revision).join(name),
            folder.join("blobs").join(file.sha256),
        ]
    }

    fn address(&self, hub: &str, name: &str) -> String {
        format!("{}/{}/resolve/{}/{name}", hub.trim_end_matches('/'), self.name, self.revision)
    }

    fn unavailable(&self, cause: &str) -> Error {
        let mut remedy = format!(
            "fetch {} elsewhere and give it as starting weights,\n  ",
            self.address(HUB, WEIGHTS)
        );
        if self.tokenizer.is_some() {
            remedy += &format!(
                "with {} beside it,\n  or train the method resnet alone,\n  ",
                self.address(HUB, TOKENIZER)
            );
        }
        Error::invalid(
            format!(
                "the weights of {} are not in the cache, and cannot be downloaded: {cause}",
                self.name
            ),
            remedy + "or train the method convae, classifier or ganomaly, which need no download",
        )
    }
}

impl PublishedFile {
    fn is(&self, bytes: &[u8]) -> bool {
        Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>()
            == self.sha256
    }
}

#[cfg(not(feature = "download"))]
fn download(
    _address: &str,
    _token: Option<&str>,
    _bytes: u64,
    _goes_on: &mut dyn FnMut(u64) -> bool,
) -> Result<Vec<u8>, String> {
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
