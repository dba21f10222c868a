//! The nearest known patches as a scorer.

use serde::{Deserialize, Serialize};

use super::maps::{peak, smoothed};
use crate::pipeline::{Evidence, Explanation, Fitted, Inputs, KnownPoints, Needs, Scorer, Signal};
use crate::stats::Neighbours;
use crate::{Device, Error, Result};

/// The distance from a frame's most unusual patches to the nearest known ones.
///
/// A method whose network has patches lists this among its own scorers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patches {
    /// What the scorer's one signal stands for.
    #[serde(skip, default = "unfamiliar")]
    pub signal: Signal,
    /// The weights of the cell before, the cell itself and the cell after, which smooth the heat map
    /// along each axis.
    #[serde(skip)]
    pub smoothing: [f32; 3],
}

fn unfamiliar() -> Signal {
    Signal::UNFAMILIAR
}

impl Scorer for Patches {
    fn name(&self) -> &'static str {
        "patches"
    }

    fn about(&self) -> &'static str {
        "The distance from the most unusual patches to the nearest known ones"
    }

    fn signals(&self, _: &Fitted) -> Vec<Signal> {
        vec![self.signal]
    }

    fn needs(&self) -> Needs {
        Needs::Patches
    }

    fn explanation(&self) -> Option<Explanation> {
        Some(Explanation::Map)
    }

    fn fit(&self, _device: &Device, known: &KnownPoints) -> Result<Fitted> {
        let patches = known
            .patches
            .ok_or_else(|| Error::invalid("the network has no patches", "use another scorer"))?;
        Ok(Fitted::default().with("bank", Neighbours::fit(patches, 1)?.bank.into_owned()))
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let patches = inputs.patches()?;
        let search =
            Neighbours { bank: fitted.matrix("bank", Some(patches.shape().channels))?, count: 1 };
        let map = smoothed(search.trace_pixels(patches), self.smoothing, inputs.framing);
        Ok(Evidence { map: Some(map), ..Evidence::new(peak(map)) })
    }
}
