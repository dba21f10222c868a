// The activation chosen by ACTIVATION.
// It uses `select`, since `max` and `clamp` may turn a NaN into a number and hide a divergence.

fn activate(index: u32, x: vec4f) -> vec4f {
    var y: vec4f;
    switch ACTIVATION {
        case RELU: { return select(x, vec4f(), x < vec4f()); }
        case LEAKY_RELU: { return select(x, ACTIVATION_SLOPE * x, x < vec4f()); }
        // Metal's tanh is NaN above 44, and in f32 it is one from 10 on.
        case TANH: { return tanh(select(x, 10.0 * sign(x), abs(x) > vec4f(10.0))); }
        case SIGMOID: { y = sigmoid(x); }
        case EXP, default: { y = exp(x); }
    }
    return select(vec4f(), y, real_lanes(index, RESULT_CHANNELS));
}
