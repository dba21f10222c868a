//! The two classical scorers on principal components.

use serde::{Deserialize, Serialize};

use crate::pipeline::{Evidence, Fitted, Inputs, Needs, Scorer};
use crate::stats::Pca;
use crate::{Error, Result};

/// Hotelling's T²: the sum of the squared principal components, each over its variance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hotelling {}

/// The squared length of what the principal components leave out of the features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Residual {}

impl Scorer for Hotelling {
    fn name(&self) -> &'static str {
        "hotelling"
    }

    fn about(&self) -> &'static str {
        "The squared principal components, each over its variance"
    }

    fn needs(&self) -> Needs {
        Needs::Components
    }

    fn trace<'t>(&self, _: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        Ok(Evidence::new(inputs.projection()?.trace_hotelling(inputs.projected)))
    }
}

impl Scorer for Residual {
    fn name(&self) -> &'static str {
        "residual"
    }

    fn about(&self) -> &'static str {
        "The squared length of what the principal components leave out"
    }

    fn needs(&self) -> Needs {
        Needs::Components
    }

    fn check_projection(&self, projection: &Pca) -> Result<()> {
        if projection.components().nrows() < projection.components().ncols() {
            return Ok(());
        }
        let problem = "the principal components leave no residual to score";
        Err(Error::invalid(problem, "lower the number of components"))
    }

    fn trace<'t>(&self, _: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        Ok(Evidence::new(inputs.projection()?.trace_residual(inputs.features, inputs.projected)))
    }
}
