// large = small, put where the guide is largest in each window, with zeros elsewhere.
// That is unpooling, and also the gradient of max-pooling. Each thread asks every window over its
// pixel, so windows may overlap without atomics.

var<storage, read> values: array<vec4f>;

fn value_at(i: u32) -> vec4f {
    let at = locate((FIRST + i) / QUADS, INPUT);
    let quad = (FIRST + i) % QUADS;
    let first = (max(at.xy + PADDING + STRIDE, KERNEL) - KERNEL) / STRIDE;
    let end = min((at.xy + PADDING) / STRIDE + 1u, OUTPUT);
    var sum = vec4f();
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let won = argmax(at.z, vec2u(x, y), quad) == vec4u(FIRST + i);
            let value = values[quad_at(OUTPUT, at.z, vec2u(x, y), quad) - VALUES_BASE];
            sum += select(vec4f(), value, won);
        }
    }
    return sum;
}
