//! What the numbers that a scorer gives stand for.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// One of the numbers that a scorer gives for each frame. It is higher for a more novel frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Signal {
    /// A novel frame's [`why`](crate::Score::why), if this signal stands out most.
    pub name: &'static str,
    /// What the signal measures.
    pub kind: SignalKind,
    /// The standard deviations that are taken off the signal before it is compared with the others.
    /// A signal with a larger handicap spends less of the false-alarm rate.
    pub handicap: f32,
    /// How far the signal must rise above the known frames' median to flag a frame, in its own units.
    /// A few drives vary much less than a new drive differs from them.
    pub least_rise: f32,
}

/// What a signal measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignalKind {
    /// Only that a frame is unlike the known ones. Any other signal that flags a frame names it first.
    Unfamiliar,
    /// A kind of scene.
    Condition,
    /// A kind of scene that the user watches for. If it flags a frame, it names that frame.
    Watched,
    /// An object that the scorer's heat map shows.
    Object,
    /// A fault of the camera, in units of a typical simulated one. The monitor adds it up over time.
    Fault,
}

impl Signal {
    /// The signal of a scorer that names none.
    pub const UNFAMILIAR: Self =
        Self { name: "unfamiliar", kind: SignalKind::Unfamiliar, handicap: 0.0, least_rise: 0.0 };

    /// A signal without a handicap.
    pub fn new(name: &str, kind: SignalKind) -> Self {
        Self { name: interned(name), kind, ..Self::UNFAMILIAR }
    }

    /// This signal with a handicap. A negative one is a head start.
    pub fn with_handicap(self, handicap: f32) -> Self {
        Self { handicap, ..self }
    }

    /// This signal with a [least rise](Self::least_rise).
    pub fn with_least_rise(self, least_rise: f32) -> Self {
        Self { least_rise, ..self }
    }
}

/// Each distinct name is kept once for the life of the process, so that a `Score` can be `Copy`.
fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    names.insert(name);
    name
}
