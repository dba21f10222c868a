// y = scale * (x - mean) / sqrt(variance + EPSILON) + shift, with one of each for a channel.

var<storage, read> x: array<vec4f>;
var<storage, read> mean: array<vec4f>;
var<storage, read> variance: array<vec4f>;
var<storage, read> scale: array<vec4f>;
var<storage, read> shift: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

fn apply(i: u32) {
    let quad = (FIRST + i) % ((CHANNELS + 3u) / 4u);
    let gain = scale[quad] * inverseSqrt(variance[quad] + EPSILON);
    y[i] = (x[i] - mean[quad]) * gain + shift[quad];
}
