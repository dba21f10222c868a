// dx = dy - exp(y) * (sum over the pixel's channels of dy).
// The thread of a pixel's first quad does the whole pixel.

var<storage, read> dy: array<vec4f>;
var<storage, read> y: array<vec4f>;
var<storage, read_write> x_gradient: array<vec4f>;

const QUADS = (CHANNELS + 3u) / 4u;

fn apply(i: u32) {
    if i % QUADS != 0u {
        return;
    }
    var total = 0.0;
    for (var quad = 0u; quad < QUADS; quad++) {
        total += sum_lanes(dy[i + quad]);
    }
    for (var quad = 0u; quad < QUADS; quad++) {
        let gradient = dy[i + quad] - exp(y[i + quad]) * total;
        x_gradient[i + quad] = select(vec4f(), gradient, real_lanes(quad, CHANNELS));
    }
}
