//! Remembers which kinds of graph a GPU has passed or failed, in a small file for each.
//!
//! A verdict holds for one adapter, driver and build. One that cannot be read or written only costs
//! another trial.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use crate::cache;
use crate::gpu::Gpu;
use crate::graph::Graph;

const EXTENSION: &str = "verdict";

/// Why a trial failed, if it did.
pub(super) type Verdict = Result<(), String>;

/// A hash of the operations in a graph and of the build that runs them. It leaves out the shapes,
/// so that another batch or frame size needs no new trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Kind(u64);

impl Kind {
    pub fn of(gpu: &Gpu, graph: &Graph) -> Self {
        let mut operations = BTreeSet::new();
        for node in &graph.nodes {
            operations.extend(node.pointwise().map(|step| step.name()).chain([node.op.name()]));
        }
        Self::with(gpu, operations)
    }

    /// The kind whose verdict, if there is one, holds for every graph.
    pub fn every(gpu: &Gpu) -> Self {
        Self::with(gpu, ["every operation"].into())
    }

    fn with(gpu: &Gpu, operations: BTreeSet<&str>) -> Self {
        let executable = std::env::current_exe().and_then(fs::metadata).ok();
        let build = executable.map(|file| (file.len(), file.modified().ok()));
        Self(hash((operations, gpu.target().class(), env!("CARGO_PKG_VERSION"), build)))
    }
}

pub(super) fn recall(gpu: &Gpu, kind: Kind) -> Option<Verdict> {
    serde_json::from_slice(&fs::read(path(gpu, kind)?).ok()?).ok()
}

pub(super) fn remember(gpu: &Gpu, kind: Kind, verdict: Verdict) {
    if let Some(path) = path(gpu, kind) {
        cache::write(&path, &serde_json::to_vec(&verdict).expect("it is plain data")).ok();
    }
}

pub(super) fn forget(gpu: &Gpu) {
    let files = gpu.cache_folder.iter().flat_map(|folder| cache::files(folder, EXTENSION));
    let prefix = adapter_prefix(gpu);
    for path in files {
        if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix)) {
            fs::remove_file(path).ok();
        }
    }
}

fn path(gpu: &Gpu, Kind(kind): Kind) -> Option<PathBuf> {
    Some(gpu.cache_folder.as_ref()?.join(format!("{}{kind:016x}.{EXTENSION}", adapter_prefix(gpu))))
}

fn adapter_prefix(gpu: &Gpu) -> String {
    format!("{:016x}_", hash((gpu.adapter().to_string(), gpu.adapter().driver())))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
