// The gradients of BatchNorm's scale and shift, as a reduction over pixels:
//   dscale = sum of dy * (x - mean) / sqrt(variance + EPSILON)
//   dshift = sum of dy

var<storage, read> dy: array<vec4f>;
var<storage, read> x: array<vec4f>;
var<storage, read> mean: array<vec4f>;
var<storage, read> variance: array<vec4f>;
var<storage, read_write> dscale: array<vec4f>;
var<storage, read_write> dshift: array<vec4f>;

struct Partial {
    weighted: vec4f,
    plain: vec4f,
}

fn term(index: u32, column: u32) -> Partial {
    let gradient = dy[index];
    return Partial(gradient * (x[index] - mean[column]), gradient);
}

fn merge(a: Partial, b: Partial) -> Partial {
    return Partial(a.weighted + b.weighted, a.plain + b.plain);
}

fn finish(segment: u32, column: u32, total: Partial) {
    dscale[column] = total.weighted * inverseSqrt(variance[column] + EPSILON);
    dshift[column] = total.plain;
}
