// BatchNorm's gradients, as a reduction over pixels and then a sweep:
//   dshift = sum of dy
//   dscale = sum of dy * normalised x
//   dx = scale / deviation * (dy - (dshift + normalised x * dscale) / pixels)

var<storage, read> dy: array<vec4f>;
var<storage, read> x: array<vec4f>;
// [mean, biased variance][COLUMNS]
var<storage, read> moments: array<vec4f>;
var<storage, read> scale: array<vec4f>;
var<storage, read_write> x_gradient: array<vec4f>;
var<storage, read_write> dscale: array<vec4f>;
var<storage, read_write> dshift: array<vec4f>;

struct Partial {
    // Of dy * (x - mean).
    weighted: vec4f,
    plain: vec4f,
}

fn inverse_deviation(column: u32) -> vec4f {
    return inverseSqrt(moments[COLUMNS + column] + EPSILON);
}

fn term(index: u32, column: u32) -> Partial {
    let gradient = dy[index];
    return Partial(gradient * (x[index] - moments[column]), gradient);
}

fn merge(a: Partial, b: Partial) -> Partial {
    return Partial(a.weighted + b.weighted, a.plain + b.plain);
}

fn finish(segment: u32, column: u32, total: Partial) {
    dscale[column] = total.weighted * inverse_deviation(column);
    dshift[column] = total.plain;
}

fn sweep(rows: Rows, column: u32, total: Partial) {
    let mean = moments[column];
    let inverse = inverse_deviation(column);
    let gain = scale[column] * inverse;
    let slope = total.weighted * inverse * inverse / f32(ROWS);
    let offset = total.plain / f32(ROWS);
    for (var index = rows.first; index < rows.end; index += ROW_STEP) {
        x_gradient[index] = gain * (dy[index] - offset - (x[index] - mean) * slope);
    }
}
