// The mean and biased variance of each channel, as a reduction over pixels.
// Partial results merge as in Chan, Golub and LeVeque (1979), so a large mean costs no precision.

var<storage, read> x: array<vec4f>;
var<storage, read_write> mean: array<vec4f>;
var<storage, read_write> variance: array<vec4f>;

struct Partial {
    mean: vec4f,
    // The sum of squared distances from the mean.
    spread: vec4f,
    count: f32,
}

fn term(index: u32, column: u32) -> Partial {
    return Partial(x[index], vec4f(), 1.0);
}

fn merge(a: Partial, b: Partial) -> Partial {
    let count = a.count + b.count;
    let gap = b.mean - a.mean;
    let pull = gap * (b.count / max(count, 1.0));
    return Partial(a.mean + pull, a.spread + b.spread + gap * (pull * a.count), count);
}

fn finish(segment: u32, column: u32, total: Partial) {
    mean[column] = total.mean;
    variance[column] = total.spread / total.count;
}
