//! Choosing from a pool.

use std::collections::HashSet;

use oddroad::stats::Pool;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[test]
fn one_moment_gets_one_place_however_much_of_the_pool_it_fills() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    // The second length is sketched.
    for (length, copies) in [(20, 50), (1000, 2000)] {
        let mut noise =
            |size: f32| Vec::from_iter((0..length).map(|_| size * random.random_range(-1.0..1.0)));
        let (mut pool, moment) = (Pool::default(), noise(1.0));
        // Frames 0 to 9 are novel, 10 to 49 known, and the rest one moment that outscores them all.
        (0..50).for_each(|frame| pool.push(if frame < 10 { 2.0 } else { 1.0 }, &noise(1.0)));
        for _ in 0..copies {
            pool.push(3.0, &Vec::from_iter(moment.iter().zip(noise(0.05)).map(|(a, b)| a + b)));
        }
        let chosen: HashSet<_> = pool.choose(11).into_iter().map(|frame| frame.min(50)).collect();
        assert_eq!(chosen, (0..10).chain([50]).collect());
    }
}

#[test]
fn an_empty_pool_and_a_pool_of_one_frame_many_times_work() {
    let mut pool = Pool::default();
    assert!(pool.choose(3).is_empty());
    (0..5).for_each(|_| pool.push(1.0, &[0.5, 0.5]));
    assert_eq!(pool.choose(3), [0, 1, 2]);
}
