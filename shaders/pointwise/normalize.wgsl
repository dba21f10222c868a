// scale * (value - mean) / sqrt(variance + FROZEN_EPSILON) + shift, with one of each for a channel.

var<storage, read> frozen_mean: array<vec4f>;
var<storage, read> frozen_variance: array<vec4f>;
var<storage, read> frozen_scale: array<vec4f>;
var<storage, read> frozen_shift: array<vec4f>;

fn normalize_frozen(index: u32, value: vec4f) -> vec4f {
    let quad = index % ((RESULT_CHANNELS + 3u) / 4u);
    let gain = frozen_scale[quad] * inverseSqrt(frozen_variance[quad] + FROZEN_EPSILON);
    return (value - frozen_mean[quad]) * gain + frozen_shift[quad];
}
