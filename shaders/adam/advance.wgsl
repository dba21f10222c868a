// Takes Adam's two bias corrections from 1 - beta^t to 1 - beta^(t + 1), unless the step is
// skipped. TAKE is 1 - BETA, subtracted in f64 by the host.

var<storage, read> non_finite: vec4f;
var<storage, read_write> corrections: vec2f;

@compute @workgroup_size(1)
fn main() {
    if non_finite.x == 0.0 {
        corrections = vec2f(BETA1, BETA2) * corrections + vec2f(TAKE1, TAKE2);
    }
}
