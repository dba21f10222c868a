// y = LOW + STEP * byte, from frames as they are uploaded: CHANNELS bytes a pixel, unpadded.

var<storage, read> bytes: array<u32>;
var<storage, read_write> y: array<vec4f>;

const QUADS = (CHANNELS + 3u) / 4u;

fn apply(i: u32) {
    let quad = (FIRST + i) % QUADS;
    let first_byte = (FIRST + i) / QUADS * CHANNELS + 4u * quad - 16u * BYTES_BASE;
    var values = vec4f();
    @unroll for (var lane = 0u; lane < 4u; lane++) {
        if 4u * quad + lane < CHANNELS {
            let byte = first_byte + lane;
            values[lane] = LOW + STEP * f32((bytes[byte / 4u] >> (byte % 4u * 8u)) & 0xffu);
        }
    }
    y[i] = values;
}
