// value + bias, where the bias is BIAS_QUADS long (one pixel or one frame) and repeats.

var<storage, read> bias: array<vec4f>;

fn add_bias(index: u32, value: vec4f) -> vec4f {
    return value + bias[index % BIAS_QUADS];
}
