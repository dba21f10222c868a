// Finds which pixel of a pooling window holds the guide's largest value. Pairs are (x, y).
//
// The guide and the large tensor are (frames, INPUT.y, INPUT.x, QUADS), and the small one is
// (frames, OUTPUT.y, OUTPUT.x, QUADS). No indices are stored: each kernel searches again.

var<storage, read> guide: array<vec4f>;

// For each channel of one quad, the index of the winning quad. The first of equals wins, as in
// PyTorch.
fn argmax(frame: u32, window: vec2u, quad: u32) -> vec4u {
    let first = max(window * STRIDE, PADDING) - PADDING;
    let end = min(window * STRIDE + KERNEL - PADDING, INPUT);
    var winners = vec4u(quad_at(INPUT, frame, first, quad));
    var largest = guide[winners.x - GUIDE_BASE];
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let index = quad_at(INPUT, frame, vec2u(x, y), quad);
            let values = guide[index - GUIDE_BASE];
            winners = select(winners, vec4u(index), values > largest);
            largest = select(largest, values, values > largest);
        }
    }
    return winners;
}

fn quad_at(size: vec2u, frame: u32, at: vec2u, quad: u32) -> u32 {
    return ((frame * size.y + at.y) * size.x + at.x) * QUADS + quad;
}
