//! The one-class SVM as a scorer.

use ndarray::{arr0, s};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::pipeline::{Evidence, Fitted, Inputs, KnownPoints, Scorer};
use crate::stats::{OneClassSvm, auroc};
use crate::{Device, Result};

/// The default gamma as a share of one over the total variance: a kernel twice as wide as the
/// features' spread. With a narrower one, a few stray frames among the known ones each draw an
/// island inside the boundary, and everything like them passes.
const GAMMA_SHARE: f64 = 1.0 / 8.0;

/// What tuning tries: gammas as such shares, and nus. It takes at most this many points.
const TUNING_GAMMAS: [f64; 4] = [1.0 / 32.0, 1.0 / 8.0, 1.0 / 2.0, 2.0];
const TUNING_NUS: [f64; 3] = [0.02, 0.05, 0.2];
const TUNING_POINTS: usize = 2000;

/// How far outside a one-class SVM's boundary the features lie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Svm {
    /// The largest share of the fitted frames that may lie outside the boundary.
    pub nu: f64,
    /// The RBF kernel's gamma. Without it, one over eight times the features' total variance.
    pub gamma: Option<f64>,
    /// Whether to choose nu, and gamma unless it is given, by how well they tell simulated camera faults
    /// from known frames.
    #[serde(default)]
    pub tune: bool,
}

impl Default for Svm {
    fn default() -> Self {
        Self { nu: 0.05, gamma: None, tune: false }
    }
}

impl Svm {
    /// The nu and the gamma with the highest AUROC for simulated faults against known frames. The last
    /// quarter of the frames, and the faults that were made from it, are held out to measure that.
    fn tuned(self, device: &Device, known: &KnownPoints) -> Result<(f64, f64)> {
        let (count, usual) = (known.points.nrows(), OneClassSvm::gamma_for(known.points)?);
        let (first, step) = (3 * count / 4, count.div_ceil(TUNING_POINTS));
        let (fitted, held_out) =
            (known.points.slice(s![..first;step, ..]), known.points.slice(s![first..;step, ..]));
        let faulty = known.faulty.made_from(&Vec::from_iter(first..count)).points;
        let gammas =
            self.gamma.map_or(TUNING_GAMMAS.map(|share| share * usual).to_vec(), |it| vec![it]);
        let mut best = (f64::MIN, (self.nu, gammas[0]));
        for (nu, gamma) in gammas.into_iter().flat_map(|gamma| TUNING_NUS.map(|nu| (nu, gamma))) {
            let svm = OneClassSvm::fit(fitted, nu, Some(gamma))?;
            let found = auroc(
                &svm.score(device, held_out)?.to_vec(),
                &svm.score(device, faulty.view())?.to_vec(),
            );
            if found > best.0 {
                best = (found, (nu, gamma));
            }
        }
        Ok(best.1)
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

    fn learns_from_faults(&self) -> bool {
        self.tune
    }

    fn fit(&self, device: &Device, known: &KnownPoints) -> Result<Fitted> {
        let (nu, gamma) = match (self.tune, self.gamma) {
            (true, _) => self.tuned(device, known)?,
            (false, Some(gamma)) => (self.nu, gamma),
            (false, None) => (self.nu, GAMMA_SHARE * OneClassSvm::gamma_for(known.points)?),
        };
        let OneClassSvm { support, weights, rho, gamma } =
            OneClassSvm::fit(known.points, nu, Some(gamma))?;
        let fitted = Fitted::default().with("support", support).with("weights", weights);
        let fitted = if self.tune { fitted.with("nu", arr0(nu as f32)) } else { fitted };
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
        Ok(Evidence::new(svm.trace(inputs.projected)))
    }

    fn ceiling(&self, fitted: &Fitted) -> Option<f32> {
        fitted.scalar("rho").ok()
    }

    fn facts(&self, fitted: &Fitted) -> Map<String, Value> {
        let count = fitted.matrix("support", None).ok().map(|support| support.nrows());
        // An `f32` would gain false digits as a JSON number.
        let number =
            |name| fitted.scalar(name).ok().and_then(|it| it.to_string().parse::<f64>().ok());
        Map::from_iter([
            ("support_vectors".into(), count.into()),
            ("fitted_gamma".into(), number("gamma").into()),
            ("tuned_nu".into(), number("nu").into()),
        ])
    }
}
