// Frames of FROM pixels become frames of TO pixels, where pixel p is x's p + SKIPPED - INSERTED.
// Those that x lacks are zeros.

var<storage, read> x: array<vec4f>;

fn value_at(i: u32) -> vec4f {
    let pixel = (FIRST + i) / QUADS;
    // One before the first wraps around, and so lies past the last.
    let source = pixel % TO + SKIPPED - INSERTED;
    if source >= FROM {
        return vec4f();
    }
    return x[(pixel / TO * FROM + source) * QUADS + (FIRST + i) % QUADS - X_BASE];
}
