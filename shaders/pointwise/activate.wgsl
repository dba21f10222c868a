// The activation chosen by ACTIVATION.

// False for a NaN. `max` may turn one into a number and hide a divergence, and a compiler may make
// a `max` of a comparison of floats.
fn is_negative(x: vec4f) -> vec4<bool> {
    return bitcast<vec4u>(x) - 0x80000000u <= vec4u(0x7f800000u);
}

fn activate(index: u32, x: vec4f) -> vec4f {
    var y: vec4f;
    switch ACTIVATION {
        case RELU: { return select(x, vec4f(), is_negative(x)); }
        case LEAKY_RELU: { return select(x, ACTIVATION_SLOPE * x, is_negative(x)); }
        // Metal's tanh is NaN above 44, and in f32 it is one from 10 on.
        case TANH: { return tanh(select(x, 10.0 * sign(x), abs(x) > vec4f(10.0))); }
        case GELU: { return select(x, vec4f(), is_negative(x)) - abs(x) * normal_tail(abs(x)); }
        // (1 + tanh(u)) / 2 is the sigmoid of 2u.
        case GELU_TANH: { return x * sigmoid(x * (1.5957692 + 0.071354814 * x * x)); }
        case LOG: { return log(select(vec4f(1.0), x, real_lanes(index, RESULT_CHANNELS))); }
        case ROOT: { return sqrt(select(x, vec4f(), is_negative(x))); }
        case SIGMOID: { y = sigmoid(x); }
        case EXP, default: { y = exp(x); }
    }
    return select(vec4f(), y, real_lanes(index, RESULT_CHANNELS));
}

// The normal distribution's share above x >= 0, within 7.5e-8 (Abramowitz and Stegun, 26.2.17).
fn normal_tail(x: vec4f) -> vec4f {
    let t = 1.0 / (1.0 + 0.2316419 * x);
    let series = (((0.5307027 * t - 0.726576) * t + 0.7107069) * t - 0.14224837) * t + 0.1274148;
    return exp(-0.5 * x * x) * series * t;
}
