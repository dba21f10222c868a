//! Chooses among a video's tracks and a bag's topics.

use std::path::Path;

use super::bag::Topics;
use crate::text::shown;
use crate::{Error, Result};

const ALL: &str = "all";

/// The cameras to read: numbers for videos' tracks, names for bags' topics, or `all`.
///
/// With none of its kind, a video gives its default track, and a bag must have only one topic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cameras(pub Vec<String>);

impl Cameras {
    pub(crate) fn takes_all(&self) -> bool {
        self.0.iter().any(|name| name == ALL)
    }

    /// The tracks that are asked for by number, each once.
    pub(crate) fn tracks(&self) -> Vec<usize> {
        let tracks = self.0.iter().filter_map(|name| name.parse().ok());
        std::collections::BTreeSet::from_iter(tracks).into_iter().collect()
    }

    /// The topics that are asked for by name.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|&it| it != ALL && it.parse::<usize>().is_err())
    }

    /// The topics of a bag that are to be read. Fails if that is not clear.
    pub(super) fn topics<'a>(&self, bag: &Path, topics: &'a Topics) -> Result<Vec<&'a str>> {
        let all = topics.keys().map(String::as_str);
        if self.takes_all() || (topics.len() == 1 && self.names().next().is_none()) {
            return Ok(all.collect());
        }
        if self.names().next().is_none() {
            let problem = format!("{} has several cameras: {}", shown(bag), listed(topics));
            return Err(Error::invalid(problem, "choose a camera, or take all cameras"));
        }
        Ok(all.filter(|topic| self.0.iter().any(|name| is_named(topic, name))).collect())
    }
}

/// A topic may be named without its first slash.
pub(super) fn is_named(topic: &str, name: &str) -> bool {
    topic == name || topic.strip_prefix('/') == Some(name)
}

pub(super) fn listed(topics: &Topics) -> String {
    Vec::from_iter(topics.keys().map(String::as_str)).join(", ")
}
