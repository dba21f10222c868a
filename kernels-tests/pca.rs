//! PCA against scikit-learn, and on awkward points.

use ndarray::{Array1, Array2, Axis, array, concatenate, s};
use oddroad::Device;
use oddroad::stats::Pca;

use crate::compare::{assert_close, assert_fails, gpu, gpu_with, normal_points};
use crate::fixture::Fixture;

const CPU: &Device = &Device::Cpu;

#[test]
fn components_and_variances_match_scikit_learn() {
    let fixture = Fixture::open("sklearn");
    for device in [gpu(), gpu_with(|target| target.binding_bytes = 16_384), Device::Cpu] {
        for case in ["tall", "wide"] {
            let key = |part| format!("pca/{case}/{part}");
            let points: Array2<f32> = fixture.floats(&key("points"));
            let pca = Pca::fit(&device, points.view(), 7).unwrap();
            assert_close(
                &key("components"),
                &pca.components(),
                &fixture.get(&key("components")),
                1e-4,
            );
            for (part, actual) in
                [("variances", pca.variances().to_owned()), ("shares", pca.explained_variance())]
            {
                let expected: Array1<f64> = fixture.get(&key(part));
                assert_close(
                    &key(part),
                    &(actual.mapv(f64::from) / expected),
                    &Array1::ones(7),
                    1e-4,
                );
            }
            let coordinates = pca.transform(&device, points.view()).unwrap();
            assert_close(
                &key("coordinates"),
                &coordinates,
                &fixture.get(&key("coordinates")),
                1e-4,
            );
        }
    }
}

/// Both shapes take several chunks, the last of them short. The matrix is a strided view.
#[test]
fn planted_directions_are_found_in_a_matrix_of_many_chunks() {
    for (rows, columns) in [(70, 70_001), (70_001, 70)] {
        let mut points = 0.001 * normal_points(0, (columns, rows)) + 40.0;
        for (index, mut point) in points.columns_mut().into_iter().enumerate() {
            point[columns - 1] += if index % 2 == 0 { 30.0 } else { -30.0 };
            point[3] += if index / 2 % 2 == 0 { 10.0 } else { -10.0 };
        }
        let pca = Pca::fit(CPU, points.t(), 2).unwrap();
        approx::assert_abs_diff_eq!(pca.components()[[0, columns - 1]], 1.0, epsilon = 1e-3);
        approx::assert_abs_diff_eq!(pca.components()[[1, 3]], 1.0, epsilon = 1e-3);
        let variances =
            pca.transform(CPU, points.t()).unwrap().mapv(f64::from).var_axis(Axis(0), 1.0);
        assert_close("variances", &pca.variances(), &variances, 1e-5);
    }
}

/// A large matrix starts from a sample of its chunks, and here the sample has no trace of the
/// second component.
#[test]
fn a_direction_that_only_a_few_points_have_is_found_in_a_large_matrix() {
    let mut points = Array2::zeros((132_000, 512));
    let spreads = Array1::from_iter((1..=40u8).map(|rank| 1.0 / f32::from(rank)));
    points.slice_mut(s![.., ..40]).assign(&(normal_points(0, (132_000, 40)) * spreads));
    points.slice_mut(s![5000..5010, ..]).fill(0.0);
    points.slice_mut(s![5000..5010, 500]).fill(80.0);
    let pca = Pca::fit(CPU, points.view(), 3).unwrap();
    for (component, feature) in [(0, 0), (1, 500), (2, 1)] {
        approx::assert_abs_diff_eq!(pca.components()[[component, feature]], 1.0, epsilon = 1e-3);
    }
}

#[test]
fn only_the_components_that_exist_are_kept() {
    let three = normal_points(1, (3, 50));
    let repeated = concatenate![Axis(0), three, three, three, three];
    let mut constant_features = normal_points(2, (90, 60));
    constant_features.slice_mut(s![.., 1..59]).fill(7.0);
    for (points, rank) in
        [(three, 2), (repeated, 2), (constant_features, 2), (normal_points(3, (9, 1)), 1)]
    {
        let pca = Pca::fit(CPU, points.view(), 7).unwrap();
        let overlaps = pca.components().dot(&pca.components().t());
        assert_close("overlaps", &overlaps, &Array2::eye(rank), 1e-5);
        approx::assert_abs_diff_eq!(pca.explained_variance().sum(), 1.0, epsilon = 1e-5);
    }
}

#[test]
fn the_scale_of_the_points_does_not_matter() {
    let points = normal_points(4, (30, 5)) * array![5.0, 4.0, 3.0, 2.0, 1.0];
    let expected = Pca::fit(CPU, points.view(), 3).unwrap().components().mapv(f64::from);
    for scale in [1e-15, 1e15] {
        let pca = Pca::fit(CPU, (&points * scale).view(), 3).unwrap();
        assert_close("components", &pca.components(), &expected, 1e-4);
    }
}

#[test]
fn unusable_points_are_refused_with_the_cause() {
    let fit = |points: Array2<f32>| Pca::fit(CPU, points.view(), 2);
    assert_fails(fit(Array2::from_elem((5, 3), 0.1)), "all 5 are equal");
    assert_fails(fit(array![[1.0, 2.0]]), "all 1 are equal");
    assert_fails(fit(Array2::zeros((0, 3))), "nothing to fit");
    assert_fails(fit(array![[1.0, 2.0], [3.0, f32::NAN]]), "feature 1 of point 1 is NaN");
    assert_fails(fit(array![[3e30], [-3e30]]), "overflows");

    let pca = fit(normal_points(5, (9, 3))).unwrap();
    assert_fails(pca.transform(CPU, Array2::zeros((1, 4)).view()), "have 4 features, not 3");
    assert_fails(pca.transform(CPU, array![[0.0, f32::INFINITY, 0.0]].view()), "is inf");
    assert_eq!(pca.transform(CPU, Array2::zeros((0, 3)).view()).unwrap().dim(), (0, 2));
}
