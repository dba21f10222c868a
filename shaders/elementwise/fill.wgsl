// y = VALUE

var<storage, read_write> y: array<vec4f>;

fn apply(i: u32) {
    y[i] = select(vec4f(), vec4f(VALUE), real_lanes(FIRST + i, CHANNELS));
}
