// y = FACTOR * x

var<storage, read> x: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

fn apply(i: u32) {
    y[i] = FACTOR * x[i];
}
