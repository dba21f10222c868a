// Each segment's sum over its rows, as a reduction with a column for each quad of the sum.

var<storage, read> x: array<vec4f>;
var<storage, read_write> sums: array<vec4f>;

fn term(index: u32, column: u32) -> Partial {
    return x[index];
}

fn finish(segment: u32, column: u32, total: Partial) {
    sums[segment * COLUMNS + column] = total;
}
