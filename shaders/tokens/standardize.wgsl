// Each pixel over the root of its channels' mean square, after their mean is taken out if CENTRE.
// It is a reduction with a segment for each pixel, and then a sweep. All four lanes of a partial
// result hold the same number.

var<storage, read> x: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

fn term(index: u32, column: u32) -> Partial {
    let real = vec4f(real_lanes(BASE + index, CHANNELS));
    let count = sum_lanes(real);
    let mean = sum_lanes(x[index]) / count;
    let gaps = real * (x[index] - mean);
    return Partial(vec4f(mean), vec4f(dot(gaps, gaps)), count);
}

fn finish(segment: u32, column: u32, total: Partial) {}

fn sweep(rows: Rows, column: u32, total: Partial) {
    let centre = select(vec4f(), total.mean, CENTRE);
    let offset = total.mean - centre;
    let gain = inverseSqrt(total.spread / total.count + offset * offset + EPSILON);
    for (var index = rows.first; index < rows.end; index += ROW_STEP) {
        let value = select(vec4f(), (x[index] - centre) * gain, real_lanes(BASE + index, CHANNELS));
        y[index] = EPILOGUE(BASE + index, value);
    }
}
