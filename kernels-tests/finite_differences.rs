//! Every gradient rule against central differences, in `f64`.

use ndarray::Array4;

use crate::cases::SMALL;
use crate::compare::reference;

const STEP: f64 = 1e-6;
/// The values of each operand that are nudged, spread evenly.
const SAMPLES: usize = 24;

#[test]
fn every_gradient_is_the_slope_of_its_function() {
    for case in SMALL {
        let traced = case.trace();
        let mut program = reference(&traced.graph, &traced.variables);
        let gradients = program.run(&[]).unwrap().split_off(2);
        for (operand, gradient) in traced.variables.parameters("").into_iter().zip(gradients) {
            let start = program.read(operand).unwrap();
            let mut objective_at = |values: &Array4<f64>| {
                program.write(operand, values.view()).unwrap();
                program.run(&[]).unwrap()[1].sum()
            };
            let scale = gradient.iter().fold(0.0, |largest: f64, it| largest.max(it.abs()));
            assert!(scale > 0.0, "{} has a gradient of zero", case.name);

            for (index, &slope) in gradient.indexed_iter().step_by(start.len().div_ceil(SAMPLES)) {
                let [above, below] = [STEP, -STEP].map(|step| {
                    let mut nudged = start.clone();
                    nudged[index] += step;
                    objective_at(&nudged)
                });
                let difference = (above - below) / (2.0 * STEP);
                assert!(
                    (difference - slope).abs() <= 1e-5 * scale,
                    "{}, {} at {index:?}: the rule gives {slope}, differences {difference}",
                    case.name,
                    traced.variables.name(operand),
                );
            }
            program.write(operand, start.view()).unwrap();
        }
    }
}
