//! The built-in scorers. Each is an implementation of [`Scorer`].

mod components;
mod conditions;
mod health;
mod knn;
mod maps;
mod patches;
mod reconstruction;
mod svm;

use std::sync::Arc;

pub use components::{Hotelling, Residual};
pub use conditions::{Condition, Conditions, Watched};
pub use health::{FaultSettings, Health};
pub use knn::Knn;
pub use patches::Patches;
pub use reconstruction::Reconstruction;
pub use svm::Svm;

use crate::pipeline::Scorer;

/// The scorers that work on any network's features, with their default settings.
pub fn built_in() -> Vec<Arc<dyn Scorer>> {
    vec![
        Arc::new(Svm::default()),
        Arc::new(Knn::default()),
        Arc::new(Hotelling {}),
        Arc::new(Residual {}),
    ]
}
