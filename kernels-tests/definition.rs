//! The reference's convolution against the definition, written as plain loops.

use ndarray::{Array4, indices};
use oddroad::graph::Filter;

use crate::cases::{Case, Layer, SMALL, case};
use crate::compare::{assert_close, reference};

/// Visits every product of a convolution as the indices of `(x, weight, y)`.
fn for_each_product(
    filter: Filter,
    (x, y): (&[usize], &[usize]),
    mut visit: impl FnMut([usize; 4], [usize; 4], [usize; 4]),
) {
    let Filter { kernel, stride, padding } = filter;
    for (frame, row, column, output) in indices((y[0], y[1], y[2], y[3])) {
        for (down, across, input) in indices((kernel[0], kernel[1], x[3])) {
            let x_row = (row * stride[0] + down).wrapping_sub(padding[0]);
            let x_column = (column * stride[1] + across).wrapping_sub(padding[1]);
            if x_row < x[1] && x_column < x[2] {
                let weight = [output, down, across, input];
                visit([frame, x_row, x_column, input], weight, [frame, row, column, output]);
            }
        }
    }
}

/// Does nothing for a case that is not a convolution.
pub fn assert_follows_the_definition(case: &Case) {
    let (filter, transposed) = match case.layer {
        Layer::Conv(filter, _) => (filter, false),
        Layer::Deconv(filter, ..) => (filter, true),
        _ => return,
    };
    let traced = case.trace();
    let values: Vec<_> =
        traced.variables.all().map(|it| traced.variables[it].mapv(f64::from)).collect();
    let [x, weights, probe] = &values[..] else { panic!("a convolution has three operands") };
    let dy = probe / probe.len() as f64;

    let [mut y, mut dx, mut dweights] = [probe, x, weights].map(|like| Array4::zeros(like.dim()));
    let shapes = if transposed { (probe.shape(), x.shape()) } else { (x.shape(), probe.shape()) };
    for_each_product(filter, shapes, |large, weight, small| {
        let (from, to) = if transposed { (small, large) } else { (large, small) };
        y[to] += x[from] * weights[weight];
        dx[from] += dy[to] * weights[weight];
        dweights[weight] += dy[to] * x[from];
    });

    let outputs = reference(&traced.graph, &traced.variables).run(&[]).unwrap();
    for (index, expected) in [(0, y), (2, dx), (3, dweights)] {
        assert_close(&format!("{case:?}, output {index}"), &outputs[index], &expected, 1e-12);
    }
}

#[test]
fn the_reference_convolution_follows_the_definition() {
    SMALL.iter().for_each(assert_follows_the_definition);
}

/// These are large enough for the CPU executor to cut frames into bands and sums into slices.
#[test]
fn the_reference_convolution_follows_the_definition_across_its_bands() {
    for (kernel, stride, padding) in [(4, 2, 1), (3, 1, 1), (5, 3, 4), (1, 2, 0)] {
        let layer = Layer::Conv(Filter::square(kernel, stride, padding), 3);
        assert_follows_the_definition(&case("tall", [3, 101, 47, 2], layer));
        assert_follows_the_definition(&case("many", [150, 7, 5, 2], layer));
    }
}
