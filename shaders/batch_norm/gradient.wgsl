// The gradient of BatchNorm's input, where the moments are that input's own:
//   dx = scale / deviation * (dy - (dshift + normalised x * dscale) / PIXELS)

var<storage, read> dy: array<vec4f>;
var<storage, read> x: array<vec4f>;
var<storage, read> mean: array<vec4f>;
var<storage, read> variance: array<vec4f>;
var<storage, read> scale: array<vec4f>;
var<storage, read> dscale: array<vec4f>;
var<storage, read> dshift: array<vec4f>;
var<storage, read_write> dx: array<vec4f>;

fn apply(i: u32) {
    let quad = (FIRST + i) % ((CHANNELS + 3u) / 4u);
    let inverse_deviation = inverseSqrt(variance[quad] + EPSILON);
    let normalised = (x[i] - mean[quad]) * inverse_deviation;
    let through_moments = (dshift[quad] + normalised * dscale[quad]) / f32(PIXELS);
    dx[i] = scale[quad] * inverse_deviation * (dy[i] - through_moments);
}
