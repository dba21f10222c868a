//! Nearest neighbours against a search by sorting.

use ndarray::{Array1, ArrayView1};
use oddroad::Device;
use oddroad::stats::Neighbours;

use crate::compare::{TOLERANCE, assert_close, assert_fails, gpu, normal_points};

#[test]
fn a_score_is_the_mean_distance_to_the_nearest() {
    // The banks have fewer points than neighbours, an odd number, and enough for two dispatches.
    for (points, count) in [(3, 20), (45, 1), (45, 32), (20_001, 20)] {
        let (bank, new) =
            (normal_points(0, (points, 9)) + 1000.0, normal_points(1, (5, 9)) + 1000.0);
        let search = |point: ArrayView1<f32>| {
            let distance =
                |known: ArrayView1<f32>| (&known - &point).mapv(f64::from).pow2().sum().sqrt();
            let mut distances: Vec<_> = bank.rows().into_iter().map(distance).collect();
            distances.sort_by(f64::total_cmp);
            distances.iter().take(count).sum::<f64>() / count.min(points) as f64
        };
        let expected: Array1<f64> = new.rows().into_iter().map(search).collect();
        for device in [gpu(), Device::Cpu] {
            let scores = Neighbours::fit(bank.view(), count).unwrap().score(&device, new.view());
            assert_close("distances", &scores.unwrap(), &expected, TOLERANCE);
        }
    }
}

#[test]
fn a_known_point_is_at_no_distance_rather_than_nan() {
    let bank = normal_points(2, (200, 7));
    let scores = Neighbours::fit(bank.view(), 1).unwrap().score(&Device::Cpu, bank.view()).unwrap();
    assert!(scores.iter().all(|&score| (0.0..5e-3).contains(&score)));
    assert_fails(Neighbours::fit(bank.view(), 0), "neighbours cannot be 0");
}
