//! The optimiser.

use crate::graph::{AdamSettings, AdamSlot, Init, Role, Shape, Tensor, Variable, Variables};

/// Adam on a set of parameters. Its state lives in the same [`Variables`] as they do.
#[derive(Clone, Debug)]
pub struct Adam {
    settings: AdamSettings,
    corrections: Variable,
    slots: Vec<AdamSlot<Variable>>,
}

impl Adam {
    /// Declares the state for optimising `parameters`.
    pub fn new(variables: &mut Variables, parameters: &[Variable], settings: AdamSettings) -> Self {
        let state = |variables: &mut Variables, name: String, shape: Shape| {
            variables.declare(name, shape, Role::Optimizer, Init::Constant(0.0))
        };
        let slot = |&parameter: &Variable| {
            let (name, shape) = (variables.name(parameter).to_owned(), variables.shape(parameter));
            let mean = state(variables, format!("adam.mean.{name}"), shape);
            let square = state(variables, format!("adam.square.{name}"), shape);
            AdamSlot { parameter, mean, square }
        };
        let slots = parameters.iter().map(slot).collect();
        let first = parameters.first().map_or("", |&first| variables.name(first));
        let name = format!("adam.corrections.{first}");
        Self { settings, corrections: state(variables, name, Shape::vector(4)), slots }
    }

    /// Makes each run of the graph take one step down `loss`.
    ///
    /// Returns the number of gradient values that are not finite. A step with any is skipped, and
    /// leaves the parameters and Adam's state as they were.
    pub fn minimize<'t>(&self, loss: Tensor<'t>) -> Tensor<'t> {
        loss.minimize(self.settings, self.corrections, &self.slots)
    }
}
