// y = x + bias, where the bias is BIAS_QUADS long (one pixel or one frame) and repeats.

var<storage, read> x: array<vec4f>;
var<storage, read> bias: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

fn apply(i: u32) {
    y[i] = x[i] + bias[(FIRST + i) % BIAS_QUADS];
}
