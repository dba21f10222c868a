// y = activate(x)

var<storage, read> x: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

fn apply(i: u32) {
    y[i] = select(vec4f(), activate(x[i]), real_lanes(FIRST + i, CHANNELS));
}
