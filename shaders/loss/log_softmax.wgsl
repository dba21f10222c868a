// y = x - log(sum over the pixel's channels of exp(x)).
// The thread of a pixel's first quad does the whole pixel.

var<storage, read> x: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

const QUADS = (CHANNELS + 3u) / 4u;

fn apply(i: u32) {
    if i % QUADS != 0u {
        return;
    }
    var largest = x[i].x;
    for (var quad = 0u; quad < QUADS; quad++) {
        let values = select(vec4f(largest), x[i + quad], real_lanes(quad, CHANNELS));
        largest = max(max(max(values.x, values.y), max(values.z, values.w)), largest);
    }
    var total = 0.0;
    for (var quad = 0u; quad < QUADS; quad++) {
        total += sum_lanes(select(vec4f(), exp(x[i + quad] - largest), real_lanes(quad, CHANNELS)));
    }
    for (var quad = 0u; quad < QUADS; quad++) {
        let values = x[i + quad] - largest - log(total);
        y[i + quad] = select(vec4f(), values, real_lanes(quad, CHANNELS));
    }
}
