// Starts a step of Adam. Unless it is skipped, this takes the two bias corrections from 1 - beta^t
// to 1 - beta^(t + 1). TAKE is 1 - BETA, subtracted in f64 by the host.
//
// If the loss's scale ADAPTS, a skipped step halves it and PATIENCE good ones double it.

struct State {
    corrections: vec2f,
    good_steps: f32,
    // The scale that this step's gradients carry.
    scale: f32,
}

var<storage, read> non_finite: vec4f;
var<storage, read_write> state: State;
var<storage, read_write> scale: vec4f;

@compute @workgroup_size(1)
fn main() {
    let finite = non_finite.x == 0.0;
    if finite {
        state.corrections = vec2f(BETA1, BETA2) * state.corrections + vec2f(TAKE1, TAKE2);
        state.scale = scale.x;
    }
    if ADAPTS {
        state.good_steps += 1.0;
        if !finite || state.good_steps >= PATIENCE {
            scale.x = clamp(scale.x * select(0.5, 2.0, finite), LEAST_SCALE, MOST_SCALE);
            state.good_steps = 0.0;
        }
    }
}
