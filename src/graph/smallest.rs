//! A search for the smallest values, through one tensor after another.

use super::{Op, Shape, Tensor, Trace};

/// Indices are floats, which count exactly up to here.
const MOST_CANDIDATES: usize = 1 << 24;

/// The smallest values so far, in order along the channels. Of equal ones, the earlier comes first.
/// It has no gradient.
#[derive(Clone, Copy)]
pub struct Smallest<'t> {
    /// The values. Where there have been too few, the rest are `f32::MAX`.
    pub values: Tensor<'t>,
    /// Where each came among all that its pixel has searched.
    pub indices: Tensor<'t>,
    searched: usize,
}

impl<'t> Smallest<'t> {
    /// The most values that a pixel can keep.
    pub const MAX: usize = 64;

    /// Starts a search for each pixel of `shape`, which keeps as many values as it has channels.
    pub fn new(trace: &'t Trace, shape: Shape) -> Self {
        trace.require(shape.channels <= Self::MAX, || {
            format!("a search keeps at most {} values, not {}", Self::MAX, shape.channels)
        });
        let [values, indices] = [f32::MAX.into(), 0.0].map(|value| trace.constant(shape, value));
        Self { values, indices, searched: 0 }
    }

    /// Goes on through the channels of each pixel of `candidates` or, where the search has one pixel
    /// a frame, through all of each frame.
    pub fn search(self, candidates: Tensor<'t>) -> Self {
        let (trace, shape, given) = (candidates.trace, self.values.shape(), candidates.shape());
        let extent = if shape.frame_pixels() == 1 { given } else { shape };
        let wanted = Shape { batch: shape.batch, channels: given.channels, ..extent };
        candidates.require_shape(wanted, "the candidates of a search");
        let searched = self.searched + given.size() / shape.pixels().max(1);
        trace.require(searched <= MOST_CANDIDATES, || {
            format!("a search takes at most {MOST_CANDIDATES} candidates")
        });
        let (op, inputs) =
            (Op::Smallest { first: self.searched }, [candidates, self.values, self.indices]);
        let [values, indices] = trace.apply_many(op, &inputs, [shape; 2]);
        Self { values, indices, searched }
    }
}
