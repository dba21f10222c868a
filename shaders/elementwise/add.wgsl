// y = a + b

var<storage, read> a: array<vec4f>;
var<storage, read> b: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

fn apply(i: u32) {
    y[i] = a[i] + b[i];
}
