// BatchNorm, as a reduction over pixels and then a sweep:
//   y = scale * (x - mean) / sqrt(variance + EPSILON) + shift

var<storage, read> x: array<vec4f>;
var<storage, read> scale: array<vec4f>;
var<storage, read> shift: array<vec4f>;
var<storage, read_write> y: array<vec4f>;
// [mean, biased variance][COLUMNS]
var<storage, read_write> moments: array<vec4f>;

fn term(index: u32, column: u32) -> Partial {
    return Partial(x[index], vec4f(), 1.0);
}

fn finish(segment: u32, column: u32, total: Partial) {
    moments[column] = total.mean;
    moments[COLUMNS + column] = total.spread / total.count;
}

fn sweep(rows: Rows, column: u32, total: Partial) {
    let gain = scale[column] * inverseSqrt(total.spread / total.count + EPSILON);
    let offset = shift[column];
    for (var index = rows.first; index < rows.end; index += ROW_STEP) {
        y[index] = EPILOGUE(BASE + index, (x[index] - total.mean) * gain + offset);
    }
}
