// dx = dy * activate'(x), given y = activate(x)

var<storage, read> dy: array<vec4f>;
var<storage, read> y: array<vec4f>;
var<storage, read_write> dx: array<vec4f>;

fn apply(i: u32) {
    dx[i] = activation_gradient(dy[i], y[i]);
}
