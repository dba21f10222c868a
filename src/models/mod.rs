//! The networks that the detectors are built on.

pub mod classifier;
pub mod convae;
pub mod dino;
pub mod ganomaly;
pub mod resnet;
pub mod siglip;

use ndarray::Array4;

use crate::Result;
use crate::graph::{Graph, Shape, Tensor, Trace};

/// One training step of a network, as a graph that takes a batch of frames as bytes.
#[derive(Clone, Debug)]
pub struct Step {
    /// Returns the losses, and then the number of gradient values that were not finite.
    pub graph: Graph,
    losses: Vec<&'static str>,
}

/// The named losses of one step, the one that is minimised first.
pub type Losses = Vec<(&'static str, f32)>;

impl Step {
    /// Ends a `trace`. `non_finite` is what [`Adam::minimize`](crate::nn::Adam::minimize) returns.
    pub fn new(
        trace: &Trace,
        losses: &[(&'static str, Tensor)],
        non_finite: Tensor,
    ) -> Result<Self> {
        let (losses, mut outputs): (Vec<_>, Vec<_>) = losses.iter().copied().unzip();
        outputs.push(non_finite);
        Ok(Self { graph: trace.finish(&outputs)?, losses })
    }

    /// Reads the outputs of a run, or names the loss that was not finite in it.
    pub fn losses(&self, outputs: &[Array4<f32>]) -> Result<Losses, String> {
        let losses: Losses =
            self.losses.iter().zip(outputs).map(|(&name, it)| (name, it.sum())).collect();
        match losses.iter().find(|(_, loss)| !loss.is_finite()) {
            Some((name, _)) => Err(format!("the {name} loss")),
            None => Ok(losses),
        }
    }

    /// Whether a run left a network as it was, because a gradient was not finite.
    pub fn was_skipped(&self, outputs: &[Array4<f32>]) -> bool {
        outputs[self.losses.len()].sum() != 0.0
    }
}

/// Frames from 0 to 1, in colour or grey, as networks that were trained on ImageNet take them.
fn as_in_imagenet(frames: Tensor) -> Tensor {
    const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
    const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];
    let trace = frames.trace();
    in_colour(frames)
        .add_bias(trace.data(Shape::vector(3), MEANS.map(|mean| -mean)))
        .multiply_channels(trace.data(Shape::vector(3), DEVIATIONS.map(f32::recip)))
}

/// Frames with three channels, which are equal if the frames are grey.
fn in_colour(frames: Tensor) -> Tensor {
    match frames.shape().channels {
        1 => frames.mix_channels(frames.trace().constant([3, 1, 1, 1], 1.0)),
        _ => frames,
    }
}
