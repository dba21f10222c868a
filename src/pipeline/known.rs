//! What a scorer is fitted on.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayView2, Axis};

/// The embedding of each of some texts, at unit length.
pub type Embeddings = BTreeMap<String, Array1<f32>>;

/// What the network made of the known frames.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct KnownPoints<'a> {
    /// A row for each frame: its features, after PCA if there is one.
    pub points: ArrayView2<'a, f32>,
    /// A row for each of a sample of the frames' patches.
    pub patches: Option<ArrayView2<'a, f32>>,
    /// A row for each frame: its [statistics](super::Outputs::statistics), if a scorer needs them.
    pub statistics: ArrayView2<'a, f32>,
    /// The frames with simulated faults, if a scorer [learns from them](super::Scorer::learns_from_faults).
    pub faulty: &'a FaultyFrames,
    /// The embeddings of the scorers' [texts](super::Scorer::texts).
    pub texts: &'a Embeddings,
}

/// What the network made of known frames with simulated camera faults. Each array has a row for each.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FaultyFrames {
    /// The index of the fault in [`Fault::ALL`](crate::data::Fault::ALL).
    pub kinds: Vec<usize>,
    /// The row of the same frame among the [`KnownPoints`], where it has no fault.
    pub clean_rows: Vec<usize>,
    /// The features, after PCA if there is one.
    pub points: Array2<f32>,
    /// The statistics.
    pub statistics: Array2<f32>,
}

impl FaultyFrames {
    /// The frames that were made from these known rows, which are in rising order and are renumbered.
    pub(crate) fn made_from(&self, known_rows: &[usize]) -> Self {
        let renumbered = |(row, clean)| Some((row, known_rows.binary_search(clean).ok()?));
        let (rows, clean_rows): (Vec<_>, Vec<_>) =
            self.clean_rows.iter().enumerate().filter_map(renumbered).unzip();
        Self {
            kinds: rows.iter().map(|&row| self.kinds[row]).collect(),
            clean_rows,
            points: self.points.select(Axis(0), &rows),
            statistics: self.statistics.select(Axis(0), &rows),
        }
    }
}
