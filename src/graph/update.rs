//! The changes that a run makes to its variables, after all of its nodes.

use std::collections::HashSet;

use super::{Op, Pointwise, Shape, Tensor, Trace, Value, Variable};

/// Adam's hyperparameters (Kingma and Ba 2015), with PyTorch's meanings and defaults.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AdamSettings {
    /// The step size.
    pub learning_rate: f64,
    /// The decay of the running means of the gradient and of its square.
    pub betas: [f64; 2],
    /// Added to the root of the mean square.
    pub epsilon: f64,
}

impl Default for AdamSettings {
    fn default() -> Self {
        Self { learning_rate: 1e-3, betas: [0.9, 0.999], epsilon: 1e-8 }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Update {
    RunningMoments(RunningMoments),
    Adam(AdamUpdate),
}

/// `running = (1 - momentum) * running + momentum * batch`, for a mean and a variance.
#[derive(Clone, Debug)]
pub(crate) struct RunningMoments {
    pub running: [Value; 2],
    /// Both, as BatchNorm gives them.
    pub batch: Value,
    pub momentum: f64,
    /// `n / (n - 1)`, which makes the batch's variance unbiased.
    pub bessel: f64,
}

impl RunningMoments {
    /// The weights of the batch's mean and of its variance.
    pub fn takes(&self) -> [f64; 2] {
        [self.momentum, self.momentum * self.bessel]
    }
}

/// One step of Adam, skipped whole if `non_finite` is not zero.
#[derive(Clone, Debug)]
pub(crate) struct AdamUpdate {
    pub settings: AdamSettings,
    /// `1 - beta^steps` for both betas, which as a recurrence keeps its precision in `f32`; the
    /// good steps since the scale changed; and the scale that this run's gradients carry.
    pub corrections: Value,
    /// What the loss is multiplied by.
    pub scale: Value,
    /// Whether that follows [`LossScale`](super::LossScale), rather than staying at one.
    pub adapts_scale: bool,
    pub non_finite: Value,
    pub slots: Vec<AdamSlot<Value>>,
    /// One for each slot. They are distinct, and none is computed directly from another, so an
    /// executor may keep them side by side in one buffer.
    pub gradients: Vec<Value>,
}

/// A parameter, and the running means of its gradient and of that gradient's square.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AdamSlot<T> {
    pub parameter: T,
    pub mean: T,
    pub square: T,
}

impl<T: Copy> AdamSlot<T> {
    pub fn parts(self) -> [T; 3] {
        [self.parameter, self.mean, self.square]
    }
}

impl Update {
    /// Every value that it reads or writes.
    pub fn values(&self) -> Vec<Value> {
        match self {
            Self::RunningMoments(update) => [&update.running[..], &[update.batch]].concat(),
            Self::Adam(update) => {
                let slots = update.slots.iter().flat_map(|slot| slot.parts());
                let scalars = [update.corrections, update.scale, update.non_finite];
                slots.chain(update.gradients.iter().copied()).chain(scalars).collect()
            }
        }
    }
}

impl Trace<'_> {
    pub(super) fn track_moments(
        &self,
        running: [Variable; 2],
        batch: Tensor,
        count: usize,
        momentum: f64,
    ) {
        self.require(running[0] != running[1], || "a running mean is also the variance".into());
        let running = running.map(|variable| self.variable(variable));
        let vector = Shape::vector(batch.shape().channels);
        running.iter().for_each(|it| it.require_shape(vector, "a running statistic"));
        self.graph.borrow_mut().updates.push(Update::RunningMoments(RunningMoments {
            running: running.map(|tensor| tensor.value),
            batch: batch.value,
            momentum,
            bessel: count as f64 / (count as f64 - 1.0),
        }));
    }
}

impl<'t> Tensor<'t> {
    /// Makes each run take a step of Adam down this loss. Returns the number of gradient values
    /// that are not finite.
    pub(crate) fn minimize(
        self,
        settings: AdamSettings,
        corrections: Variable,
        slots: &[AdamSlot<Variable>],
    ) -> Self {
        let trace = self.trace;
        let parameters: Vec<_> = slots.iter().map(|slot| slot.parameter).collect();
        let scale = trace.constant(Shape::SCALAR, 1.0);
        let gradients = separate(&self.scaled_gradients(scale, &parameters), scale);
        let non_finite = trace.apply(Op::CountNonFinite, &gradients, Shape::SCALAR);

        let value = |variable| trace.variable(variable).value;
        let slots = slots.iter().map(|slot| {
            let [parameter, mean, square] = slot.parts().map(value);
            AdamSlot { parameter, mean, square }
        });
        let update = AdamUpdate {
            settings,
            corrections: value(corrections),
            scale: scale.value,
            adapts_scale: false,
            non_finite: non_finite.value,
            slots: slots.collect(),
            gradients: trace.values_of(&gradients),
        };

        let updates = &mut trace.graph.borrow_mut().updates;
        let mut updated: HashSet<_> = updates.iter().flat_map(Update::values).collect();
        let once = update.slots.iter().all(|slot| updated.insert(slot.parameter));
        trace.require(once, || "a parameter is updated twice in one step".into());
        trace.require(!parameters.is_empty(), || "Adam was given no parameters".into());
        updates.push(Update::Adam(update));
        non_finite
    }
}

/// Copies each gradient that is, or is computed directly from, another of them, or that is the
/// loss's scale itself.
fn separate<'t>(gradients: &[Tensor<'t>], scale: Tensor) -> Vec<Tensor<'t>> {
    let uses = |value: Value| gradients.iter().filter(|other| other.value == value).count();
    let own = |&gradient: &Tensor<'t>| {
        let derived = gradient.trace.graph.borrow().nodes.iter().any(|node| {
            node.outputs.contains(&gradient.value) && node.inputs.iter().any(|&x| uses(x) > 0)
        });
        if derived || uses(gradient.value) > 1 || gradient.value == scale.value {
            return gradient.pointwise(Pointwise::Scale(1.0), &[]);
        }
        gradient
    };
    gradients.iter().map(own).collect()
}
