// The cost of predicting p for the target t, chosen by LOSS, and its derivative in p.

const ABSOLUTE = 0u;
const SQUARE = 1u;
const LOGISTIC = 2u;
const PRODUCT = 3u;

// log(1 + exp(x)). A GPU's log has no relative precision near one, so small values take the series.
fn softplus(x: vec4f) -> vec4f {
    let e = exp(-abs(x));
    let series = e * (1.0 - e * (1.0 / 2.0 - e * (1.0 / 3.0 - e * (1.0 / 4.0 - e / 5.0))));
    return select(x, vec4f(), x < vec4f()) + select(log(1.0 + e), series, e < vec4f(0.06));
}

fn cost(p: vec4f, t: vec4f) -> vec4f {
    switch LOSS {
        case ABSOLUTE: { return abs(p - t); }
        case SQUARE: { return (p - t) * (p - t); }
        case LOGISTIC: { return (1.0 - t) * softplus(p) + t * softplus(-p); }
        case PRODUCT, default: { return p * t; }
    }
}

fn slope(p: vec4f, t: vec4f) -> vec4f {
    switch LOSS {
        case ABSOLUTE: { return sign(p - t); }
        case SQUARE: { return 2.0 * (p - t); }
        case LOGISTIC: { return (1.0 - t) * sigmoid(p) - t * sigmoid(-p); }
        case PRODUCT, default: { return t; }
    }
}
