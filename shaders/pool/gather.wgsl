// small = large, read where the guide is largest in each window.
// That is max-pooling when the large tensor is the guide, and also the gradient of unpooling.

var<storage, read> values: array<vec4f>;

fn value_at(i: u32) -> vec4f {
    let at = locate((FIRST + i) / QUADS, OUTPUT);
    let won = argmax(at.z, at.xy, (FIRST + i) % QUADS) - VALUES_BASE;
    return vec4f(values[won.x].x, values[won.y].y, values[won.z].z, values[won.w].w);
}
