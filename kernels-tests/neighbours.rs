//! Nearest neighbours against a search by sorting.

use ndarray::{Array1, ArrayView1, Axis};
use oddroad::Device;
use oddroad::graph::{Feed, Smallest, Trace, Variables};
use oddroad::stats::Neighbours;

use crate::compare::{TOLERANCE, assert_close, assert_fails, gpu, gpu_with, normal_points};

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

#[test]
fn a_bank_of_100000_is_searched_in_tiles_and_gives_its_rows() {
    let (bank, variables) = (normal_points(3, (100_000, 6)), Variables::new());
    let rows: Vec<_> = (0..128).map(|index| 99_999 - 787 * index).collect();
    let points = bank.select(Axis(0), &rows);
    let trace = Trace::new(&variables);
    let nearest =
        Neighbours::fit(bank.view(), 2).unwrap().trace_nearest(trace.input([128, 1, 1, 6]));
    let graph = trace.finish(&[nearest.rows]).unwrap();
    for device in [gpu_with(|target| target.guarded = false), Device::Cpu] {
        let mut program = device.compile(&graph, &variables).unwrap();
        let found = program.run(&[Feed::Floats(points.as_slice().unwrap())]).unwrap().remove(0);
        assert_eq!(Vec::from_iter(found.iter().step_by(2).map(|&row| row as usize)), rows);
        assert!(program.peak_bytes() < 4 * 128 * 100_000 / 2, "on {device}");
    }
}

#[test]
fn a_known_point_is_left_out_of_its_own_score() {
    let line = ndarray::array![[0.0], [1.0], [3.0], [9.0]];
    let scores = Neighbours::fit(line.view(), 2).unwrap().score_own(&Device::Cpu).unwrap();
    assert_close("the scores", &scores, &ndarray::array![2.0, 1.5, 2.5, 7.0], TOLERANCE);
}

#[test]
fn a_search_puts_the_earlier_of_equals_first_and_does_not_lose_nan() {
    let variables = Variables::new();
    let trace = Trace::new(&variables);
    let first = trace.data([2, 1, 1, 3], [5.0, 2.0, 2.0, f32::NAN, f32::NAN, f32::NAN]);
    let second = trace.data([2, 1, 1, 2], [2.0, 1.0, f32::NAN, f32::NAN]);
    let found = Smallest::new(&trace, [2, 1, 1, 3].into()).search(first).search(second);
    let graph = trace.finish(&[found.values, found.indices]).unwrap();
    for device in [gpu(), Device::Cpu] {
        let outputs = device.compile(&graph, &variables).unwrap().run(&[]).unwrap();
        let [values, indices] = [0, 1].map(|output| outputs[output].as_slice().unwrap());
        assert_eq!([&values[..3], &indices[..3]], [[1.0, 2.0, 2.0], [4.0, 1.0, 2.0]]);
        assert!(!values[3].is_finite(), "on {device}");
    }
}
