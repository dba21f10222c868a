// dy times the derivative of the activation chosen by DERIVATIVE.
// That is written in terms of the activation's output, so that its input need not be kept.

var<storage, read> activated: array<vec4f>;

fn activation_gradient(index: u32, dy: vec4f) -> vec4f {
    let y = activated[index - ACTIVATED_BASE];
    switch DERIVATIVE {
        case RELU: { return select(vec4f(), dy, y > vec4f()); }
        case LEAKY_RELU: { return select(DERIVATIVE_SLOPE * dy, dy, y > vec4f()); }
        case TANH: { return dy * (1.0 - y * y); }
        case SIGMOID: { return dy * y * (1.0 - y); }
        case EXP, default: { return dy * y; }
    }
}
