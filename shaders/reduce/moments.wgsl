// Makes a reduction find a mean and a variance. Partial ones merge as in Chan, Golub and LeVeque
// (1979), so a large mean costs no precision.

struct Partial {
    mean: vec4f,
    // The sum of squared distances from the mean.
    spread: vec4f,
    count: f32,
}

fn merge(a: Partial, b: Partial) -> Partial {
    let count = a.count + b.count;
    let gap = b.mean - a.mean;
    let pull = gap * (b.count / max(count, 1.0));
    return Partial(a.mean + pull, a.spread + b.spread + gap * (pull * a.count), count);
}
