// Input gradient of a strided convolution with few input channels, such as RGB.
//
// The phases of input_gradient.wgsl would each be a product too thin to pay for its loads. Here the
// cells are shifted back by the padding, so that all pixels of a cell read the same pixels of dY,
// and the phases become columns of one product:
//   dX[cell, (position, in)] = sum over (step, out) of
//                              dY[cell - step, out] * W[out, position + step * STRIDE, in]

const A_EXTENT = OUTPUT;
const A_ALONG_DEPTH = true;
const B_EXTENT = KERNEL;
const B_ALONG_DEPTH = false;
const C_EXTENT = INPUT;

const SHIFT = PADDING % STRIDE;
const CELLS = (INPUT + SHIFT + STRIDE - 1u) / STRIDE;
const STEPS = (KERNEL + STRIDE - 1u) / STRIDE;

fn step_of(depth: u32) -> vec2u {
    return locate(depth / (4u * OUTPUT_QUADS), STEPS).xy;
}

// A column's place in a frame of this size, from its cell's corner.
fn within_cell(column: u32, size: vec2u) -> Place {
    let position = locate(column / (4u * INPUT_QUADS), STRIDE).xy;
    return place_in(size, INPUT_QUADS, 0u, vec2i(position), column / 4u % INPUT_QUADS);
}

fn a_outer(cell: u32) -> Place {
    let at = locate(cell, CELLS);
    return place_in(OUTPUT, OUTPUT_QUADS, at.z, vec2i(at.xy + PADDING / STRIDE), 0u);
}

fn a_depth(depth: u32) -> Place {
    return place_in(OUTPUT, OUTPUT_QUADS, 0u, -vec2i(step_of(depth)), depth / 4u % OUTPUT_QUADS);
}

fn b_outer(column: u32) -> Place {
    return within_cell(column, KERNEL);
}

fn b_depth(depth: u32) -> Place {
    let channel = depth % (4u * OUTPUT_QUADS);
    let place = place_in(KERNEL, INPUT_QUADS, channel, vec2i(step_of(depth) * STRIDE), 0u);
    return only_if(OUTPUT_CHANNELS % 4u == 0u || channel < OUTPUT_CHANNELS, place);
}

fn c_row(cell: u32) -> Place {
    let at = locate(cell, CELLS);
    return place_in(INPUT, INPUT_QUADS, at.z, vec2i(at.xy * STRIDE) - vec2i(SHIFT), 0u);
}

fn c_column(column: u32) -> Place {
    return within_cell(column, INPUT);
}

fn end_depth(phase: u32) -> u32 {
    return END_DEPTH;
}
