//! The nearest known frames as a scorer.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::pipeline::{Evidence, Explanation, Fitted, Inputs, KnownPoints, Scorer};
use crate::stats::Neighbours;
use crate::{Device, Result};

/// The mean distance from a frame's features to those of the nearest known frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Knn {
    /// The number of known frames that the mean is over.
    pub neighbours: usize,
}

impl Default for Knn {
    fn default() -> Self {
        Self { neighbours: 20 }
    }
}

impl Knn {
    fn search(self, fitted: &Fitted, features: Option<usize>) -> Result<Neighbours> {
        Ok(Neighbours { bank: fitted.matrix("bank", features)?, count: self.neighbours })
    }
}

impl Scorer for Knn {
    fn name(&self) -> &'static str {
        "knn"
    }

    fn about(&self) -> &'static str {
        "The mean distance to the nearest known frames' features"
    }

    fn check(&self) -> Result<()> {
        Neighbours::check(self.neighbours)
    }

    fn explanation(&self) -> Option<Explanation> {
        Some(Explanation::Nearest)
    }

    fn fit(&self, _device: &Device, known: &KnownPoints) -> Result<Fitted> {
        Ok(Fitted::default()
            .with("bank", Neighbours::fit(known.points, self.neighbours)?.bank.into_owned()))
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let points = inputs.projected;
        let nearest = self.search(fitted, Some(points.shape().frame_size()))?.trace_nearest(points);
        Ok(Evidence {
            nearest: Some(nearest.rows),
            ..Evidence::new(nearest.distances.mean_of_channels())
        })
    }

    fn score_known(&self, device: &Device, fitted: &Fitted) -> Option<Result<Array1<f32>>> {
        Some(self.search(fitted, None).and_then(|search| search.score_own(device)))
    }
}
