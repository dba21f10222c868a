//! Seeded random shapes.

use oddroad::Device;
use oddroad::gpu::Tile;
use oddroad::graph::{Activation, Filter, Loss, Mean};
use oddroad::nn::Mode;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::cases::{Case, Layer, case};
use crate::compare::{assert_matches, gpu, gpu_with};
use crate::definition::assert_follows_the_definition;

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

fn convolutions() -> impl Strategy<Value = Case> {
    let filter = ([1..6usize, 1..6], [1..4usize, 1..4], [0..4usize, 0..4])
        .prop_map(|(kernel, stride, padding)| Filter { kernel, stride, padding });
    let shape = [1..4usize, 1..20, 1..20, 1..30];
    (filter, shape, 1..14usize, any::<bool>()).prop_filter_map(
        "the kernel must fit",
        |(filter, [batch, height, width, inputs], outputs, transposed)| {
            let [small_height, small_width] = filter.output([height, width])?;
            Some(if transposed {
                let layer = Layer::Deconv(filter, outputs, [height, width]);
                case("random", [batch, small_height, small_width, inputs], layer)
            } else {
                case("random", [batch, height, width, inputs], Layer::Conv(filter, outputs))
            })
        },
    )
}

fn other_layers() -> impl Strategy<Value = Case> {
    let layers = select(vec![
        Layer::BatchNorm(Mode::Training),
        Layer::BatchNorm(Mode::Frozen),
        Layer::Activation(Activation::Sigmoid),
        Layer::Loss(Loss::Square, Mean::OfEachFrame),
        Layer::Loss(Loss::Logistic, Mean::OfBatch),
        Layer::CrossEntropy,
        Layer::MaxPool(Filter::square(3, 2, 1)),
    ]);
    ([1..5usize, 1..30, 4..30, 2..40], layers)
        .prop_map(|(shape, layer)| case("random", shape, layer))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_convolution_follows_the_definition(case in convolutions()) {
        assert_follows_the_definition(&case);
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_convolution_matches_on_any_tile(case in convolutions(), tile in select(&Tile::ALL[..])) {
        assert_matches(&case, &gpu_with(|target| target.tile = Some(tile)));
    }

    #[test]
    fn any_other_layer_matches(case in other_layers()) {
        assert_matches(&case, &gpu());
        assert_matches(&case, &Device::Cpu);
    }
}
