//! What a scorer has learned.

use std::collections::BTreeMap;

use ndarray::{ArcArray, ArcArray2, Array, Array1, Dimension, Ix1, Ix2, IxDyn};

use crate::{Error, Result};

/// Named arrays that a scorer has learned. A model file keeps each as the tensor `SCORER.NAME`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fitted(pub(crate) BTreeMap<String, ArcArray<f32, IxDyn>>);

impl Fitted {
    /// Adds an array.
    pub fn with<D: Dimension>(mut self, name: &str, values: Array<f32, D>) -> Self {
        self.0.insert(name.into(), values.into_dyn().into_shared());
        self
    }

    /// A matrix with at least one row. Fails unless it has this many `columns`, where that is given.
    pub fn matrix(&self, name: &str, columns: Option<usize>) -> Result<ArcArray2<f32>> {
        let matrix = self.0.get(name).and_then(|it| it.clone().into_dimensionality::<Ix2>().ok());
        let fits =
            |it: &ArcArray2<f32>| !it.is_empty() && columns.is_none_or(|count| it.ncols() == count);
        matrix.filter(fits).ok_or_else(|| missing(name))
    }

    /// A vector of this length.
    pub fn vector(&self, name: &str, length: usize) -> Result<Array1<f32>> {
        let vector =
            self.0.get(name).and_then(|it| it.to_owned().into_dimensionality::<Ix1>().ok());
        vector.filter(|it| it.len() == length).ok_or_else(|| missing(name))
    }

    /// The value of an array without axes.
    pub fn scalar(&self, name: &str) -> Result<f32> {
        let scalar = self.0.get(name).filter(|it| it.ndim() == 0).and_then(|it| it.first());
        scalar.copied().ok_or_else(|| missing(name))
    }
}

fn missing(name: &str) -> Error {
    Error::invalid(
        format!("the model's scorer has no {name} of the right shape"),
        "train a new model",
    )
}
