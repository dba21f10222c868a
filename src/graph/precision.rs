//! Mixed precision (Micikevicius et al. 2018).

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Graph, Init, Role, Shape, Update, Variables};

/// The numbers that convolutions multiply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Precision {
    /// f32 throughout, on any device
    #[default]
    F32,
    /// f16 operands on a GPU's cooperative matrices (tensor cores), with f32 sums and weights
    Mixed,
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// f16 flushes small gradients to zero, so the loss is multiplied by a scale that Adam divides out.
/// A step that overflows is skipped and halves the scale, and a run of good steps doubles it.
pub(crate) struct LossScale;

impl LossScale {
    const FIRST: f32 = 65_536.0;
    pub const RANGE: [f64; 2] = [1.0, 16_777_216.0];
    /// The good steps that double it.
    pub const PATIENCE: f64 = 500.0;
    /// More skipped steps in a row than it takes to halve it through its range.
    pub const HOPELESS_SKIPS: usize = 32;
}

impl Graph {
    /// Converts the graph to this precision. For mixed precision, the loss scale of each optimiser is
    /// declared in `variables`, which are those that the graph was traced with.
    pub fn with_precision(mut self, precision: Precision, variables: &mut Variables) -> Self {
        if precision == Precision::Mixed && self.precision != precision {
            for (index, update) in self.updates.iter_mut().enumerate() {
                let Update::Adam(adam) = update else { continue };
                let (name, first) =
                    (format!("adam.scale.{index}"), Init::Constant(LossScale::FIRST));
                let scale = variables.declare(name, Shape::SCALAR, Role::Optimizer, first);
                self.data.retain(|&(value, _)| value != adam.scale);
                self.variables.push((scale, adam.scale));
                adam.adapts_scale = true;
            }
        }
        Self { precision, ..self }
    }

    /// The precision of the graph's convolutions.
    pub fn precision(&self) -> Precision {
        self.precision
    }
}
