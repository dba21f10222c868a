// Addresses that the loaders of gemm/core.wgsl share. Pairs are (x, y).
//
//   X  is (frames, INPUT.y, INPUT.x, INPUT_QUADS)
//   Y  is (frames, OUTPUT.y, OUTPUT.x, OUTPUT_QUADS)
//   W  is (OUTPUT_CHANNELS, KERNEL.y, KERNEL.x, INPUT_QUADS)
//
// A patch is the part of X under the kernel, in the order of one row of W.

const PATCH_QUADS = KERNEL.y * KERNEL.x * INPUT_QUADS;
const NO_FRAME = vec2u(1u);

fn place_in(size: vec2u, quads: u32, frame: u32, at: vec2i, quad: u32) -> Place {
    let pixel = (i32(frame * size.y) + at.y) * i32(size.x) + at.x;
    return Place(pixel * i32(quads) + i32(quad), at);
}

// The corner of an output pixel's patch.
fn patch_corner(pixel: u32) -> Place {
    let at = locate(pixel, OUTPUT);
    return place_in(INPUT, INPUT_QUADS, at.z, vec2i(at.xy * STRIDE) - vec2i(PADDING), 0u);
}

// A value of a patch, from its corner.
fn within_patch(index: u32) -> Place {
    let tap = index / (4u * INPUT_QUADS);
    let at = vec2u(tap % KERNEL.x, tap / KERNEL.x);
    return place_in(INPUT, INPUT_QUADS, 0u, vec2i(at), index / 4u % INPUT_QUADS);
}
