//! Which values of a 16-bit frame are black and white.
//!
//! The known frames settle that once. Stretching each frame by itself would make night look like day.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The values that a camera's frames span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Depth {
    /// Ordinary frames with 8 bits a sample, or 16-bit copies of them.
    Bytes,
    /// The low bits of 16.
    Bits(u8),
    /// A narrow band of 16-bit values, such as a thermal camera's counts.
    Range([u16; 2]),
}

/// A sample of a 16-bit frame's values, the lowest first.
pub(super) struct Levels(Vec<u16>);

impl Levels {
    pub fn new(mut values: Vec<u16>) -> Self {
        values.sort_unstable();
        Self(values)
    }

    /// The lowest and highest values, without a few hot pixels, and without zeros, which may be dead
    /// pixels or a border.
    pub fn span(&self) -> [u16; 2] {
        [0.001, 0.999].map(|share| quantile(self.lit(), share))
    }

    fn lit(&self) -> &[u16] {
        &self.0[self.0.partition_point(|&it| it == 0)..]
    }

    fn share_over(&self, limit: u16) -> f64 {
        1.0 - self.0.partition_point(|&it| it <= limit) as f64 / self.0.len() as f64
    }

    /// The bits of a lower depth at whose highest value this frame's highlights are clipped.
    fn clipped_at(&self, below: u8) -> Option<u8> {
        let highest = self.span()[1];
        let bits = bits_for(highest);
        let near = ceiling(bits) - ceiling(bits) / 50;
        (bits < below && self.share_over(near) >= 0.001).then_some(bits)
    }
}

impl Depth {
    /// The depth of known frames, from the span of each that has 16 bits.
    pub(super) fn of(spans: &[[u16; 2]], frames: usize) -> Self {
        let bits = bits_reached(spans);
        if 2 * spans.len() <= frames {
            return Self::Bytes;
        }
        let fitting = spans.iter().filter(|span| span[1] <= ceiling(bits) && span[1] > 0);
        let band = fitting.copied().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        match band.map(|[low, high]| (low, high, high - low)) {
            Some((low, high, width)) if width < ceiling(bits) / 4 && low > width => {
                let margin = width / 20 + 1;
                Self::Range([low.saturating_sub(margin), high.saturating_add(margin)])
            }
            _ => Self::Bits(bits),
        }
    }

    /// The 16-bit values of black and white.
    pub(super) fn range(self) -> [u16; 2] {
        match self {
            Self::Bytes => [0, u16::MAX],
            Self::Bits(bits) => [0, ceiling(bits)],
            Self::Range(range) => range,
        }
    }

    /// What shows a frame to be of another depth. An 8-bit frame has no `levels`.
    /// `known_bits` is what the known frames reach, which a given depth may exceed.
    pub(super) fn mismatch(self, levels: Option<&Levels>, known_bits: u8) -> Option<String> {
        let Some(levels) = levels else {
            let takes_bytes = matches!(self, Self::Bytes | Self::Bits(8 | 16));
            return (!takes_bytes).then(|| "it has 8 bits a sample".into());
        };
        let ([low, high], [black, white]) = (levels.span(), self.range());
        let is_plain = match self {
            Self::Bytes => {
                let is_copy =
                    [256, 257].iter().any(|step| levels.0.iter().all(|it| it % step == 0));
                high <= ceiling(14) && !is_copy
            }
            Self::Bits(bits) => {
                levels.share_over(white) > 0.01 || levels.clipped_at(bits.min(known_bits)).is_some()
            }
            Self::Range(_) => {
                let drift = (white - black).saturating_mul(2);
                let near = black.saturating_sub(drift)..=white.saturating_add(drift);
                !near.contains(&quantile(levels.lit(), 0.5))
            }
        };
        (is_plain && high > 0).then(|| format!("its 16-bit values run from {low} to {high}"))
    }

    pub(super) fn is_valid(self) -> bool {
        match self {
            Self::Bytes => true,
            Self::Bits(bits) => (1..=16).contains(&bits),
            Self::Range([low, high]) => low < high,
        }
    }
}

impl fmt::Display for Depth {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Bytes => write!(formatter, "a bit depth of 8"),
            Self::Bits(bits) => write!(formatter, "a bit depth of {bits}, up to {}", ceiling(bits)),
            Self::Range([low, high]) => write!(formatter, "a 16-bit range from {low} to {high}"),
        }
    }
}

/// The bits that hold nine in ten frames. A few frames of another depth must not decide.
pub(super) fn bits_reached(spans: &[[u16; 2]]) -> u8 {
    let mut highest: Vec<_> = spans.iter().map(|span| span[1]).collect();
    highest.sort_unstable();
    bits_for(quantile(&highest, 0.9))
}

fn ceiling(bits: u8) -> u16 {
    u16::MAX >> (16 - bits)
}

/// The least of the depths that cameras have, in which a value fits.
fn bits_for(value: u16) -> u8 {
    [8, 10, 12, 14].into_iter().find(|&bits| value <= ceiling(bits)).unwrap_or(16)
}

fn quantile(sorted: &[u16], share: f64) -> u16 {
    sorted
        .get((share * sorted.len().saturating_sub(1) as f64).round() as usize)
        .copied()
        .unwrap_or(0)
}
