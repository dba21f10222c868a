// The gradient of mean.wgsl's prediction. A segment has TERMS values in SEGMENT_QUADS quads.

var<storage, read> dmeans: array<vec4f>;
var<storage, read> prediction: array<vec4f>;
var<storage, read> truth: array<vec4f>;

fn value_at(i: u32) -> vec4f {
    let weight = dmeans[(FIRST + i) / SEGMENT_QUADS].x / TERMS;
    let gradient = weight * slope(prediction[i], truth[i]);
    return select(vec4f(), gradient, real_lanes(FIRST + i, CHANNELS));
}
