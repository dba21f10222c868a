// value * gains, with one gain for each channel.

var<storage, read> gains: array<vec4f>;

fn multiply_channels(index: u32, value: vec4f) -> vec4f {
    return value * gains[index % ((RESULT_CHANNELS + 3u) / 4u)];
}
