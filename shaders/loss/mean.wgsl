// The mean cost over the TERMS values of each segment (a frame, or the whole batch), as a
// reduction of one column.

var<storage, read> prediction: array<vec4f>;
var<storage, read> truth: array<vec4f>;
var<storage, read_write> means: array<vec4f>;

fn term(index: u32, column: u32) -> Partial {
    let costs = cost(prediction[index], truth[index]);
    return select(vec4f(), costs, real_lanes(BASE + index, CHANNELS));
}

fn finish(segment: u32, column: u32, total: Partial) {
    means[segment] = vec4f(sum_lanes(total) / TERMS, 0.0, 0.0, 0.0);
}
