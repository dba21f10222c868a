//! BatchNorm, its gradients and its running statistics.

use super::reduce::{Partial, Reduction};
use super::{Epilogue, Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::{View, pixel_quads};
use crate::gpu::shader::{Constant, wgsl};
use crate::graph::{RunningMoments, Update, Value};

impl<'a> Lowering<'a> {
    pub(super) fn batch_norm(
        &mut self,
        kernel: Kernel,
        epsilon: f64,
        inputs: &[Value],
        outputs: &[Value],
        epilogue: &Epilogue,
    ) -> Result<()> {
        let vectors =
            self.named(&["scale", "shift", "moments"], &[inputs[1], inputs[2], outputs[1]]);
        self.reduce(Reduction {
            kernel: kernel
                .file(wgsl!("batch_norm/forward"))
                .constant("EPSILON", epsilon)
                .bind_all(&vectors),
            tensors: self.named(&["x"], inputs),
            segments: 1,
            columns: pixel_quads(epilogue.shape),
            partial: Partial::Moments,
            sweep: Some(("y", epilogue)),
        })
    }

    pub(super) fn batch_norm_gradient(
        &mut self,
        kernel: Kernel,
        epsilon: f64,
        inputs: &[Value],
        outputs: &[Value],
    ) -> Result<()> {
        let dx = self.epilogue(&Vec::new(), outputs[0]);
        self.reduce(Reduction {
            kernel: kernel
                .file(wgsl!("batch_norm/gradient"))
                .constant("EPSILON", epsilon)
                .bind_all(&self.named(&["moments", "scale"], &inputs[2..]))
                .bind_all(&self.named(&["dscale", "dshift"], &outputs[1..])),
            tensors: self.named(&["dy", "x"], inputs),
            segments: 1,
            columns: pixel_quads(dx.shape),
            partial: Partial::Own(2),
            sweep: Some(("x_gradient", &dx)),
        })
    }

    /// One buffer for the moments of every batch, and one for every running statistic.
    pub(super) fn moment_buffers(&mut self) -> Result<Option<[View; 2]>> {
        let batches: Vec<_> = self.moment_updates().map(|update| update.batch).collect();
        let mut running: Vec<_> = self.moment_updates().flat_map(|update| update.running).collect();
        running.sort_by_key(|value| value.0);
        running.dedup();
        if batches.is_empty() {
            return Ok(None);
        }
        Ok(Some([self.pack(&batches)?, self.pack(&running)?]))
    }

    pub(super) fn running_moments(&mut self) -> Result<()> {
        let Some([batch, running]) = self.moment_buffers()? else { return Ok(()) };
        let updates: Vec<_> = self.moment_updates().flat_map(|it| [(it, 0), (it, 1)]).collect();
        let target = |&(update, row): &(&RunningMoments, usize)| self.view(update.running[row]);
        let source =
            |it: &(&RunningMoments, usize)| self.view(it.0.batch).start + it.1 * target(it).quads;
        let kernel = Kernel::new("running moments", &[wgsl!("batch_norm/running_moments")])
            .constant("UPDATES", updates.len())
            .constant("QUADS", Constant::list(updates.iter().map(|it| target(it).quads)))
            .constant("TARGETS", Constant::list(updates.iter().map(|it| target(it).start)))
            .constant("SOURCES", Constant::list(updates.iter().map(source)))
            .constant("KEEPS", Constant::list(updates.iter().map(|(it, _)| 1.0 - it.momentum)))
            .constant("TAKES", Constant::list(updates.iter().map(|&(it, row)| it.takes()[row])))
            .bind_all(&[("batch", batch), ("running", running)]);
        let widest = updates.iter().map(|it| target(it).quads).max().expect("there are updates");
        self.dispatch(kernel.for_each(0..widest))
    }

    fn moment_updates(&self) -> impl Iterator<Item = &'a RunningMoments> + use<'a> {
        self.graph.updates.iter().filter_map(|update| match update {
            Update::RunningMoments(update) => Some(update),
            Update::Adam(_) => None,
        })
    }
}
