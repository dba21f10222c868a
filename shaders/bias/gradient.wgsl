// dbias = the sum of dy over the bias's repeats, as a reduction with a column for each quad.

var<storage, read> dy: array<vec4f>;
var<storage, read_write> dbias: array<vec4f>;

fn term(index: u32, column: u32) -> Partial {
    return dy[index];
}

fn finish(segment: u32, column: u32, total: Partial) {
    dbias[column] = total;
}
