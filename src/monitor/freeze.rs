//! Notices a source that repeats one picture, even through a video encoder.

use crate::data::fingerprint;

/// About how many of a frame's bytes are compared with the last frame's.
const SAMPLES: usize = 20_000;
/// The mean change of a byte under which only an encoder is at work. A sensor's noise is more.
const QUIET: f64 = 0.05;
/// The change over which the scene has moved. An encoder's key frame of one picture is less.
const MOVING: f64 = 1.5;
/// A still scene can look quiet too, so quiet frames must last this many timeouts.
const QUIET_TIMEOUTS: f64 = 5.0;
/// A frame between the two undoes this many quiet ones.
const SETBACK: f64 = 3.0;

#[derive(Default)]
pub struct Freeze {
    fingerprint: Option<u32>,
    samples: Vec<u8>,
    /// The seconds of identical frames, and of quiet ones.
    repeated: f64,
    quiet: f64,
}

impl Freeze {
    /// Takes a frame that came `step` seconds after the last. Returns whether the source is frozen.
    pub fn add(&mut self, bytes: &[u8], step: f64, timeout: f64) -> bool {
        let now = Some(fingerprint(bytes));
        self.repeated = if std::mem::replace(&mut self.fingerprint, now) == now {
            self.repeated + step
        } else {
            0.0
        };

        // This stride is a multiple of neither three channels nor four.
        let samples: Vec<_> =
            bytes.iter().step_by(bytes.len() / SAMPLES / 6 * 6 + 1).copied().collect();
        let change: u64 =
            samples.iter().zip(&self.samples).map(|(a, &b)| u64::from(a.abs_diff(b))).sum();
        self.quiet = match change as f64 / samples.len() as f64 {
            _ if samples.len() != self.samples.len() => 0.0,
            ..QUIET => (self.quiet + step).min((QUIET_TIMEOUTS + 1.0) * timeout),
            QUIET..MOVING => (self.quiet - SETBACK * step).max(0.0),
            _ => 0.0,
        };
        self.samples = samples;
        // The margin absorbs rounding in a sum of steps.
        self.repeated.max(self.quiet / QUIET_TIMEOUTS) >= timeout - 1e-6
    }
}
