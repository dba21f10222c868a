//! Sums and smallest values.

use super::reduce::{FEWEST_THREADS, MOST_THREADS, Partial, Reduction};
use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::plan::Life;
use crate::gpu::shader::wgsl;
use crate::graph::Value;

/// The quads that a thread searches, until the workgroup can grow no more.
const SEARCHED_QUADS: usize = 4;
/// The most quads that a thread searches in one dispatch, which it may do once for each value kept.
const MOST_SEARCHED_QUADS: usize = 64;

impl Lowering<'_> {
    pub(super) fn sum(&mut self, kernel: Kernel, x: Value, sums: Value) -> Result<()> {
        let (segments, sums) = (self.shape(sums).batch, self.view(sums));
        self.reduce(Reduction {
            kernel: kernel.file(wgsl!("summary/sum")).bind("sums", sums),
            tensors: self.named(&["x"], &[x]),
            segments,
            columns: sums.quads / segments,
            partial: Partial::Sum,
            sweep: None,
        })
    }

    /// A long segment is searched a stretch at a time, and each passes its finds on to the next.
    pub(super) fn smallest(
        &mut self,
        kernel: Kernel,
        first: usize,
        inputs: &[Value],
        outputs: &[Value],
    ) -> Result<()> {
        let (kept, candidates) = (self.shape(outputs[0]), self.view(inputs[0]));
        let rows = candidates.quads / kept.pixels();
        let threads =
            rows.div_ceil(SEARCHED_QUADS).next_power_of_two().clamp(FEWEST_THREADS, MOST_THREADS);
        let stretch = (MOST_SEARCHED_QUADS * threads).min(self.binding_quads() / 2).max(1);
        let kernel = kernel
            .file(wgsl!("summary/smallest"))
            .in_tree(threads, 1)
            .constant("KEPT", kept.channels)
            .constant("FIRST_INDEX", first)
            .constant("CHANNELS", self.shape(inputs[0]).channels)
            .constant("ROWS", rows);

        let mut earlier = [inputs[1], inputs[2]].map(|value| self.view(value));
        for first_row in (0..rows).step_by(stretch) {
            let (end_row, quads) = (rows.min(first_row + stretch), earlier[0].quads);
            let found = match end_row == rows {
                true => [outputs[0], outputs[1]].map(|value| self.view(value)),
                false => [self.buffer(quads, Life::Passing)?, self.buffer(quads, Life::Passing)?],
            };
            self.dispatch_in_parts(0..kept.pixels(), &|segments| {
                let window = segments.start * rows + first_row..(segments.end - 1) * rows + end_row;
                kernel
                    .clone()
                    .constant("FIRST_SEGMENT", segments.start)
                    .constant("FIRST_ROW", first_row)
                    .constant("END_ROW", end_row)
                    .bind_window("candidates", candidates, window)
                    .bind_all(&[("earlier_values", earlier[0]), ("earlier_indices", earlier[1])])
                    .bind_all(&[("values", found[0]), ("indices", found[1])])
                    .groups(segments.len())
            })?;
            earlier = found;
        }
        Ok(())
    }
}
