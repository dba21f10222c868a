//! The settings of methods and scorers as JSON. serde's derives are all that either type needs.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Method, Scorer};
use crate::{Error, Result};

/// A [`Method`] whose settings can be saved. It is implemented for each that serde can handle.
pub trait StoredMethod {
    /// The settings.
    fn to_json(&self) -> Value;

    /// A method of the same type with other settings.
    fn with_json(&self, settings: &Value) -> Result<Arc<dyn Method>>;
}

/// A [`Scorer`] whose settings can be saved. It is implemented for each that serde can handle.
pub trait StoredScorer {
    /// The settings.
    fn to_json(&self) -> Value;

    /// A scorer of the same type with other settings.
    fn with_json(&self, settings: &Value) -> Result<Arc<dyn Scorer>>;
}

impl<T: Method + Clone + Serialize + DeserializeOwned + 'static> StoredMethod for T {
    fn to_json(&self) -> Value {
        serde_json::json!(self)
    }

    fn with_json(&self, settings: &Value) -> Result<Arc<dyn Method>> {
        Ok(Arc::new(parsed(self, self.name(), settings)?))
    }
}

impl<T: Scorer + Clone + Serialize + DeserializeOwned + 'static> StoredScorer for T {
    fn to_json(&self) -> Value {
        serde_json::json!(self)
    }

    fn with_json(&self, settings: &Value) -> Result<Arc<dyn Scorer>> {
        Ok(Arc::new(parsed(self, self.name(), settings)?))
    }
}

/// A value that stores no settings stays as it is, with any fields that serde skips.
fn parsed<T: Clone + Serialize + DeserializeOwned>(
    like: &T,
    name: &str,
    settings: &Value,
) -> Result<T> {
    if serde_json::json!(like) == serde_json::json!({}) {
        return Ok(like.clone());
    }
    T::deserialize(settings).map_err(|error| {
        Error::invalid(
            format!("the settings of {name} cannot be read ({error})"),
            "train a new model",
        )
    })
}
