// Adds the partial results of a product whose depth was cut into SLICES, in a fixed order.

// [slice][C_QUADS]
var<storage, read> slices: array<vec4f>;

fn value_at(i: u32) -> vec4f {
    var sum = vec4f();
    for (var slice = 0u; slice < SLICES; slice++) {
        sum += slices[slice * C_QUADS + FIRST + i];
    }
    return sum;
}
