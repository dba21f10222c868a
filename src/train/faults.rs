//! Runs a network on known frames with simulated camera faults.

use ndarray::{Array2, aview1};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::events::{Event, Reporter};
use crate::data::{Fault, Frames};
use crate::detector::{Inference, Network, batch_for};
use crate::pipeline::FaultyFrames;
use crate::{Device, Result};

/// The frames for each kind of fault. Fewer find less mud, and fewer knocked cameras.
const EXAMPLES: usize = 64;
/// The frames that are simulated in all.
pub const SIMULATED_FRAMES: usize = EXAMPLES * Fault::ALL.len();

/// Takes the index in `frames` of each row of the known points. Each kind of fault gets frames from all
/// through them. The result does not depend on the seed.
pub fn simulate(
    device: &Device,
    network: &Network,
    (frames, indices): (&dyn Frames, &[usize]),
    reporter: &mut Reporter,
) -> Result<FaultyFrames> {
    let (format, networks) = (network.settings.format, std::slice::from_ref(network));
    let shows =
        |number: &usize| !(format.grey && Fault::ALL[number % Fault::ALL.len()].needs_colour());
    let numbers = Vec::from_iter((0..SIMULATED_FRAMES).filter(shows));
    reporter.report(Event::SimulatingFaults(numbers.len()))?;
    let mut pass =
        Inference::new(device, networks, batch_for(networks, numbers.len()), |_, _, outputs| {
            Ok([&[outputs.features], network.wanted_statistics(outputs)].concat())
        })?;

    let shape = format.shape(1);
    let kept = network.framing.kept_cells(shape.extent().into());
    let read = |number: usize| {
        let (kind, row) = (number % Fault::ALL.len(), number * indices.len() / SIMULATED_FRAMES);
        let faulty = frames.prepared(indices[row], &[format]).map(|clean| {
            let random = &mut ChaCha8Rng::seed_from_u64(number as u64);
            let mut faulty = Fault::ALL[kind].apply(&clean, shape.extent(), random);
            // The pixels that are ignored are painted over after a real fault, too.
            let pixels = faulty.chunks_mut(shape.channels).zip(clean.chunks(shape.channels));
            pixels
                .zip(&kept)
                .filter(|(_, is_kept)| !**is_kept)
                .for_each(|((to, from), _)| to.copy_from_slice(from));
            faulty
        });
        ((kind, row), faulty)
    };
    let mut faulty = FaultyFrames {
        points: Array2::zeros((0, network.shapes().0.size())),
        statistics: Array2::zeros((0, network.statistics_lengths().iter().sum())),
        ..FaultyFrames::default()
    };
    pass.stream(numbers.into_iter(), read, |(kind, row), rows| {
        let Some(rows) = reporter.readable(rows)? else { return Ok(()) };
        faulty.kinds.push(kind);
        faulty.clean_rows.push(row);
        faulty.points.push_row(aview1(rows.outputs[0][0])).expect("the rows are equally long");
        faulty
            .statistics
            .push_row(aview1(&rows.outputs[0][1..].concat()))
            .expect("the rows are equally long");
        Ok(())
    })?;
    Ok(faulty)
}
