// The mean of the NEIGHBOURS smallest distances of each frame, from CHANNELS squared ones, as a
// reduction of one column whose partial result is a short sorted list.

var<storage, read> squares: array<vec4f>;
var<storage, read_write> means: array<vec4f>;

struct Partial {
    count: u32,
    ascending: array<f32, NEIGHBOURS>,
}

fn insert(list: ptr<function, Partial>, square: f32) {
    var at = (*list).count;
    (*list).count = min(at + 1u, NEIGHBOURS);
    for (; at > 0u && (*list).ascending[at - 1u] > square; at--) {
        if at < NEIGHBOURS {
            (*list).ascending[at] = (*list).ascending[at - 1u];
        }
    }
    if at < NEIGHBOURS {
        (*list).ascending[at] = square;
    }
}

fn term(index: u32, column: u32) -> Partial {
    var list = Partial();
    let quad = squares[index];
    let real = real_lanes(BASE + index, CHANNELS);
    @unroll for (var lane = 0u; lane < 4u; lane++) {
        if real[lane] {
            insert(&list, quad[lane]);
        }
    }
    return list;
}

fn merge(a: Partial, b: Partial) -> Partial {
    var merged = a;
    for (var index = 0u; index < b.count; index++) {
        insert(&merged, b.ascending[index]);
    }
    return merged;
}

fn finish(segment: u32, column: u32, total: Partial) {
    var sum = 0.0;
    for (var index = 0u; index < NEIGHBOURS; index++) {
        sum += sqrt(total.ascending[index]);
    }
    means[segment] = vec4f(sum / f32(NEIGHBOURS), 0.0, 0.0, 0.0);
}
