//! Rules that name novel frames, and the names that they may use.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::Label;
use crate::{Error, Result};

/// The key for what is in a frame. Every other key is an attribute of the whole frame.
pub(super) const OBJECT: &str = "object";

/// What BDD100K's JSON files can say, which a rule may name even if these files never do.
pub(super) const BDD_NAMES: [(&str, &str); 4] = [
    ("weather", "clear,foggy,overcast,partly cloudy,rainy,snowy"),
    ("scene", "city street,gas stations,highway,parking lot,residential,tunnel"),
    ("timeofday", "dawn/dusk,daytime,night"),
    (OBJECT, "bicycle,bus,car,motorcycle,person,rider,traffic light,traffic sign,train,truck"),
];

/// One spelling for each name, since BDD renamed three objects between its releases.
pub(super) fn canonical(name: &str) -> String {
    match name.trim().to_lowercase().replace('_', " ").as_str() {
        "bike" => "bicycle",
        "motor" => "motorcycle",
        "pedestrian" => "person",
        name => name,
    }
    .into()
}

/// Names the frames that have any of some values for a key: `timeofday=night`, or
/// `object=rider,train`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    key: String,
    values: BTreeSet<String>,
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (key, values) = text.split_once('=').unwrap_or_default();
        let rule = Self { key: canonical(key), values: values.split(',').map(canonical).collect() };
        if rule.key.is_empty() || rule.values.contains("") {
            let remedy = "write it like timeofday=night or object=rider,train";
            return Err(Error::invalid(format!("{text:?} is not a rule"), remedy));
        }
        Ok(rule)
    }
}

impl Rule {
    /// Whether it names a frame, or `None` if the label does not say.
    pub(super) fn names(&self, label: &Label) -> Option<bool> {
        label.names.get(&self.key).map(|names| !names.is_disjoint(&self.values))
    }

    pub(super) fn has_only_numbers(&self) -> bool {
        self.values.iter().all(|value| value.parse::<u16>().is_ok())
    }

    pub(super) fn check(&self, known: &BTreeMap<String, BTreeSet<String>>) -> Result<()> {
        let unknown = |what: String, known: Vec<&str>| {
            let remedy = format!("use one of: {}", known.join(", "));
            Err(Error::invalid(format!("these labels have no {what}"), remedy))
        };
        let Some(names) = known.get(&self.key) else {
            return unknown(
                format!("key {:?}", self.key),
                known.keys().map(String::as_str).collect(),
            );
        };
        match self.values.difference(names).next() {
            Some(name) => unknown(
                format!("{} {name:?}", self.key),
                names.iter().map(String::as_str).collect(),
            ),
            None => Ok(()),
        }
    }
}
