// Counts the infinities and NaNs in a network's gradients, as a reduction of one column.
// They are read as bits, since fast math assumes that floats are finite.

var<storage, read> gradients: array<vec4u>;
var<storage, read_write> non_finite: vec4f;

const EXPONENT = vec4u(0x7f800000u);

fn term(index: u32, column: u32) -> Partial {
    return vec4f((gradients[index] & EXPONENT) == EXPONENT);
}

fn finish(segment: u32, column: u32, total: Partial) {
    non_finite = vec4f(sum_lanes(total), 0.0, 0.0, 0.0);
}
