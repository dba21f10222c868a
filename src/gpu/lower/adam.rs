//! Adam, on a whole network at once: its tensors of each kind share one buffer.

use super::reduce::{Partial, Reduction};
use super::{Kernel, Lowering};
use crate::Result;
use crate::gpu::layout::View;
use crate::gpu::shader::wgsl;
use crate::graph::{AdamUpdate, LossScale, Value};

impl Lowering<'_> {
    pub(super) fn adam_buffers(
        &mut self,
        update: &AdamUpdate,
    ) -> Result<Vec<(&'static str, View)>> {
        let mut buffers = vec![("gradients", self.pack(&update.gradients)?)];
        for (part, name) in ["parameters", "means", "squares"].into_iter().enumerate() {
            let values: Vec<_> = update.slots.iter().map(|slot| slot.parts()[part]).collect();
            buffers.push((name, self.pack(&values)?));
        }
        Ok(buffers)
    }

    pub(super) fn count_non_finite(
        &mut self,
        kernel: Kernel,
        gradients: &[Value],
        count: Value,
    ) -> Result<()> {
        let gradients = self.pack(gradients)?;
        self.reduce(Reduction {
            kernel: kernel
                .file(wgsl!("adam/count_non_finite"))
                .bind("non_finite", self.view(count)),
            tensors: vec![("gradients", gradients)],
            segments: 1,
            columns: 1,
            partial: Partial::Sum,
            sweep: None,
        })
    }

    pub(super) fn adam(&mut self, update: &AdamUpdate) -> Result<()> {
        let settings = update.settings;
        let scalars =
            self.named(&["non_finite", "state"], &[update.non_finite, update.corrections]);
        let kernel = |name, file| {
            Kernel::new(name, &[file])
                .constant("BETA1", settings.betas[0])
                .constant("BETA2", settings.betas[1])
                .constant("TAKE1", 1.0 - settings.betas[0])
                .constant("TAKE2", 1.0 - settings.betas[1])
                .bind_all(&scalars)
        };
        let advance = kernel("adam advance", wgsl!("adam/advance"))
            .constant("ADAPTS", update.adapts_scale)
            .constant("PATIENCE", LossScale::PATIENCE)
            .constant("LEAST_SCALE", LossScale::RANGE[0])
            .constant("MOST_SCALE", LossScale::RANGE[1])
            .bind("scale", self.view(update.scale));
        self.dispatch(advance)?;
        let step = kernel("adam", wgsl!("adam/step"))
            .constant("LEARNING_RATE", settings.learning_rate)
            .constant("EPSILON", settings.epsilon);
        let buffers = self.adam_buffers(update)?;
        self.each_quad(step, &buffers)
    }
}
