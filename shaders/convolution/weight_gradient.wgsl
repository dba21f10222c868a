// Weight gradient of a convolution, as a matrix product:
//   dW[out, (tap, in)] = sum over pixels of dY[pixel, out] * X[pixel + tap, in]

const A_EXTENT = NO_FRAME;
const A_ALONG_DEPTH = false;
const B_EXTENT = INPUT;
const B_ALONG_DEPTH = false;
const C_EXTENT = NO_FRAME;

fn a_outer(channel: u32) -> Place {
    return dense(channel / 4u);
}

fn a_depth(pixel: u32) -> Place {
    return dense(pixel * OUTPUT_QUADS);
}

fn b_outer(index: u32) -> Place {
    return within_patch(index);
}

fn b_depth(pixel: u32) -> Place {
    return patch_corner(pixel);
}

fn c_row(channel: u32) -> Place {
    return dense(channel * PATCH_QUADS);
}

fn c_column(index: u32) -> Place {
    return dense(index / 4u);
}

fn end_depth(phase: u32) -> u32 {
    return END_DEPTH;
}
