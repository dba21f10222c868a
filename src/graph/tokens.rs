//! What a transformer does to a frame's pixels, seen as a sequence of tokens. None has a gradient.

use super::{Op, Shape, Tensor};

/// The most pixels in a frame that attention takes. Its time grows with their square.
pub const MAX_TOKENS: usize = 1 << 14;
/// A GPU thread holds two heads' worth of values in registers.
const LARGEST_HEAD: usize = 128;

impl Tensor<'_> {
    /// Each pixel with its channels brought to a mean of zero and a variance of one.
    pub fn standardize(self, epsilon: f64) -> Self {
        self.trace.apply(Op::Standardize { centre: true, epsilon }, &[self], self.shape())
    }

    /// Each pixel over its Euclidean length. A pixel of zeros stays so.
    pub fn unit_length(self) -> Self {
        let (op, shape) = (Op::Standardize { centre: false, epsilon: 1e-24 }, self.shape());
        (shape.channels as f64).sqrt().recip() * self.trace.apply(op, &[self], shape)
    }

    /// `softmax(self · keysᵀ / √size) · values` among the pixels of each frame, for each of `heads`
    /// runs of `size` channels. Its memory grows with the pixels, not with their square.
    pub fn attend(self, keys: Self, values: Self, heads: usize) -> Self {
        let shape = self.shape();
        keys.require_shape(shape, "the keys of attention");
        values.require_shape(shape, "the values of attention");
        let whole_quads = shape.channels.is_multiple_of(4 * heads);
        self.trace.require(whole_quads && shape.channels <= LARGEST_HEAD * heads, || {
            format!("{heads} heads of {shape} must each have 4, 8, .. or {LARGEST_HEAD} channels")
        });
        self.trace.require(shape.frame_pixels() <= MAX_TOKENS, || {
            format!("attention takes {MAX_TOKENS} pixels a frame, and {shape} has more")
        });
        self.trace.apply(Op::Attention(heads), &[self, keys, values], shape)
    }

    /// Each frame's pixels in reading order, moved `by` places later, in frames of this height and
    /// width. Those that fall outside are dropped, and gaps are zeros.
    pub fn shift_pixels(self, by: isize, [height, width]: [usize; 2]) -> Self {
        self.trace.apply(Op::Shift(by), &[self], Shape { height, width, ..self.shape() })
    }
}
