//! The one-class SVM as a scorer.

use ndarray::arr0;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::pipeline::{Evidence, Fitted, Inputs, KnownPoints, Scorer};
use crate::stats::OneClassSvm;
use crate::{Device, Result};

/// The default gamma as a share of one over the total variance: a kernel twice as wide as the
/// features' spread. With a narrower one, a few stray frames among the known ones each draw an
/// island inside the boundary, and everything like them passes.
const GAMMA_SHARE: f64 = 1.0 / 8.0;

/// How far outside a one-class SVM's boundary the features lie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Svm {
    /// The largest share of the fitted frames that may lie outside the boundary.
    pub nu: f64,
    /// The RBF kernel's gamma. Without it, one over eight times the features' total variance.
    pub gamma: Option<f64>,
}

impl Default for Svm {
    fn default() -> Self {
        Self { nu: 0.05, gamma: None }
    }
}

impl Scorer for Svm {
    fn name(&self) -> &'static str {
        "svm"
    }

    fn about(&self) -> &'static str {
        "How far outside a one-class SVM's boundary the features lie"
    }

    fn check(&self) -> Result<()> {
        OneClassSvm::check(self.nu, self.gamma)
    }

    /// Every GPU can bind this much.
    fn memory_budget(&self) -> usize {
        120 << 20
    }

    fn fit(&self, _device: &Device, known: &KnownPoints) -> Result<Fitted> {
        let gamma = match self.gamma {
            Some(gamma) => gamma,
            None => GAMMA_SHARE * OneClassSvm::gamma_for(known.points)?,
        };
        let OneClassSvm { support, weights, rho, gamma } =
            OneClassSvm::fit(known.points, self.nu, Some(gamma))?;
        let fitted = Fitted::default().with("support", support).with("weights", weights);
        Ok(fitted.with("rho", arr0(rho)).with("gamma", arr0(gamma)))
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let support =
            fitted.matrix("support", Some(inputs.projected.shape().frame_size()))?.to_owned();
        let weights = fitted.vector("weights", support.nrows())?;
        let svm = OneClassSvm {
            support,
            weights,
            rho: fitted.scalar("rho")?,
            gamma: fitted.scalar("gamma")?,
        };
        Ok(Evidence::unfamiliar(svm.trace(inputs.projected)))
    }

    fn ceiling(&self, fitted: &Fitted) -> Option<f32> {
        fitted.scalar("rho").ok()
    }

    fn facts(&self, fitted: &Fitted) -> Map<String, Value> {
        let count = fitted.matrix("support", None).ok().map(|support| support.nrows());
        // An `f32` would gain false digits as a JSON number.
        let gamma = fitted.scalar("gamma").ok().and_then(|it| it.to_string().parse::<f64>().ok());
        Map::from_iter([
            ("support_vectors".into(), count.into()),
            ("fitted_gamma".into(), gamma.into()),
        ])
    }
}
