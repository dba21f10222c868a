// A convolution, as a matrix product:
//   Y[pixel, out] = sum over (tap, in) of X[pixel + tap, in] * W[out, tap, in]

const A_EXTENT = INPUT;
const A_ALONG_DEPTH = true;
const B_EXTENT = NO_FRAME;
const B_ALONG_DEPTH = true;
const C_EXTENT = NO_FRAME;

fn a_outer(pixel: u32) -> Place {
    return patch_corner(pixel);
}

fn a_depth(index: u32) -> Place {
    return within_patch(index);
}

fn b_outer(channel: u32) -> Place {
    return dense(channel * PATCH_QUADS);
}

fn b_depth(index: u32) -> Place {
    return dense(index / 4u);
}

fn c_row(pixel: u32) -> Place {
    return dense(pixel * OUTPUT_QUADS);
}

fn c_column(channel: u32) -> Place {
    return dense(channel / 4u);
}

fn end_depth(phase: u32) -> u32 {
    return END_DEPTH;
}
