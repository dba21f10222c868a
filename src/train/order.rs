//! The order in which training meets the frames.

use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::data::{Batch, Prepared};

/// Every epoch's batches. An epoch's last batch is filled from the start of its order, so that
/// each frame is seen and the shapes stay fixed. A batch is short only if no frame can be read.
///
/// It starts after `done` steps, whose epoch has `taken` so many frames.
pub(super) fn shuffled(
    prepared: &Prepared,
    batch: usize,
    epochs: usize,
    mut random: ChaCha8Rng,
    [done, taken]: [usize; 2],
) -> impl Iterator<Item = Batch> + Send {
    let frames = prepared.count();
    let steps = frames.div_ceil(batch);
    (0..epochs).flat_map(move |epoch| {
        let mut order: Vec<_> = (0..frames).collect();
        order.shuffle(&mut random);
        let mut order =
            order.into_iter().cycle().skip(if epoch == done / steps { taken } else { 0 });
        (done.max(epoch * steps)..(epoch + 1) * steps).map(move |_| {
            let mut filled = Batch::new();
            while filled.frames < batch {
                // A lap of the whole order that adds no frame shows that none can be read.
                if prepared.fill(&mut filled, &mut order.by_ref().take(frames), batch) == 0 {
                    break;
                }
            }
            filled
        })
    })
}
