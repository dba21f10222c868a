// The activation chosen by ACTIVATION, and its derivative.
// They use `select`, since `max` and `clamp` may turn a NaN into a number and hide a divergence.

const RELU = 0u;
const LEAKY_RELU = 1u;
const TANH = 2u;
const SIGMOID = 3u;
const EXP = 4u;

fn activate(x: vec4f) -> vec4f {
    switch ACTIVATION {
        case RELU: { return select(x, vec4f(), x < vec4f()); }
        case LEAKY_RELU: { return select(x, SLOPE * x, x < vec4f()); }
        // Metal's tanh is NaN above 44, and in f32 it is one from 10 on.
        case TANH: { return tanh(select(x, 10.0 * sign(x), abs(x) > vec4f(10.0))); }
        case SIGMOID: { return sigmoid(x); }
        case EXP, default: { return exp(x); }
    }
}

// In terms of the output, so that the input need not be kept.
fn activation_gradient(dy: vec4f, y: vec4f) -> vec4f {
    switch ACTIVATION {
        case RELU: { return select(vec4f(), dy, y > vec4f()); }
        case LEAKY_RELU: { return select(SLOPE * dy, dy, y > vec4f()); }
        case TANH: { return dy * (1.0 - y * y); }
        case SIGMOID: { return dy * y * (1.0 - y); }
        case EXP, default: { return dy * y; }
    }
}
