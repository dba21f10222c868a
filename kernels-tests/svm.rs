//! The one-class SVM against scikit-learn, against its theory, and on awkward points.

use ndarray::{Array1, Array2, Axis, array, concatenate};
use oddroad::Device;
use oddroad::stats::OneClassSvm;
use proptest::prelude::*;

use crate::compare::{assert_fails, gpu, normal_points};
use crate::fixture::Fixture;
use crate::properties::seeded;

fn scores(svm: &OneClassSvm, points: &Array2<f32>) -> Array1<f32> {
    svm.score(&Device::Cpu, points.view()).unwrap()
}

#[test]
fn scores_and_labels_match_scikit_learn() {
    let fixture = Fixture::open("sklearn");
    for case in ["default_gamma", "two_clusters", "narrow_kernel", "half_outside"] {
        let key = |part| format!("svm/{case}/{part}");
        let (fitted, new): (Array2<f32>, Array2<f32>) =
            (fixture.floats(&key("points")), fixture.floats(&key("new")));
        let settings: Array1<f64> = fixture.get(&key("nu_and_gamma"));
        let svm =
            OneClassSvm::fit(fitted.view(), settings[0], Some(settings[1]).filter(|&it| it > 0.0))
                .unwrap();

        let decisions: Array1<f32> = fixture.floats(&key("decisions"));
        let range =
            decisions.fold(f32::MIN, |a, &b| a.max(b)) - decisions.fold(f32::MAX, |a, &b| a.min(b));
        for device in [gpu(), Device::Cpu] {
            let scores = svm.score(&device, concatenate![Axis(0), fitted, new].view()).unwrap();
            assert_eq!(scores.len(), decisions.len());
            for (&score, &decision) in scores.iter().zip(&decisions) {
                assert!((score + decision).abs() <= 1e-3 * range, "{case}: {score} for {decision}");
                assert!(decision.abs() < 1e-3 * range || (score > 0.0) == (decision < 0.0));
            }
        }
    }
}

/// The optimality conditions, from which the bounds on nu follow (Schölkopf et al., proposition 4).
fn assert_optimal(points: &Array2<f32>, nu: f64, gamma: Option<f64>) {
    let svm = OneClassSvm::fit(points.view(), nu, gamma).unwrap();
    let (total, weights) = (nu * points.nrows() as f64, svm.weights());
    approx::assert_relative_eq!(weights.mapv(f64::from).sum(), total, max_relative = 1e-5);
    assert!(weights.iter().all(|&weight| 0.0 < weight && weight <= 1.0));

    let margin = 2e-3 * total.min(1.0) as f32 + 1e-5 * svm.rho();
    let outside = scores(&svm, points).iter().filter(|&&score| score > margin).count();
    assert!(outside as f64 <= total + 1e-9, "{outside} are outside, for nu n = {total}");
    assert!(weights.len() as f64 >= total - 1e-9, "{} support vectors for {total}", weights.len());
    for (&score, &weight) in scores(&svm, &svm.support_vectors().to_owned()).iter().zip(weights) {
        assert!(score > -margin && (weight == 1.0 || score < margin), "{weight} scores {score}");
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn nu_bounds_the_outliers_and_the_support_vectors(
        seed in any::<u64>(),
        shape in (1..600usize, 1..12usize),
        nu in 0.01..1.0,
        gamma in proptest::option::of(0.01..5.0),
    ) {
        assert_optimal(&normal_points(seed, shape), nu, gamma);
    }
}

#[test]
fn a_problem_that_shrinks_many_times_still_ends_at_the_optimum() {
    let clusters =
        concatenate![Axis(0), normal_points(0, (5000, 4)), 0.3 * normal_points(1, (3000, 4)) + 5.0];
    assert_optimal(&clusters, 0.1, Some(0.4));
}

#[test]
fn awkward_points_give_a_sound_boundary() {
    let few = normal_points(2, (3, 2));
    let mut constant_feature = normal_points(3, (50, 2));
    constant_feature.column_mut(1).fill(9.0);
    for (points, nu) in [
        (few.clone(), 0.02),
        (concatenate![Axis(0), few, few, few, few], 0.3),
        (normal_points(4, (40, 2)), 1.0),
        (constant_feature, 0.05),
        (Array2::from_elem((20, 2), 0.1), 0.05),
        (array![[1.0, 2.0]], 0.5),
    ] {
        assert_optimal(&points, nu, None);
        let svm = OneClassSvm::fit(points.view(), nu, None).unwrap();
        let far = scores(&svm, &array![[100.0, -100.0]])[0];
        assert!(far > 0.0 && scores(&svm, &points).iter().all(|&score| score < far));
    }
}

#[test]
fn unusable_input_is_refused_with_the_cause() {
    let points = normal_points(5, (9, 2));
    assert_fails(OneClassSvm::fit(points.view(), 0.0, None), "nu cannot be 0");
    assert_fails(OneClassSvm::fit(points.view(), 1.5, None), "nu cannot be 1.5");
    assert_fails(OneClassSvm::fit(points.view(), 0.5, Some(f64::NAN)), "gamma cannot be NaN");
    assert_fails(
        OneClassSvm::fit(array![[f32::NAN]].view(), 0.5, None),
        "feature 0 of point 0 is NaN",
    );
    assert_fails(OneClassSvm::fit(Array2::zeros((0, 2)).view(), 0.5, None), "nothing to fit");
}
