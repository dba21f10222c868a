// Input gradient of a convolution, which is also the transposed convolution, as a matrix product:
//   dX[pixel, in] = sum over (tap, out) of
//                   dY[(pixel + PADDING - tap) / STRIDE, out] * W[out, tap, in]
//
// Only every STRIDE-th tap divides evenly, and which ones depends on pixel % STRIDE. So dX is cut
// into cells of STRIDE pixels, and each position in a cell is a phase: a product of its own, with
// a row for each cell, that multiplies no masked zeros.

const A_EXTENT = OUTPUT;
const A_ALONG_DEPTH = true;
const B_EXTENT = NO_FRAME;
const B_ALONG_DEPTH = false;
const C_EXTENT = INPUT;

const CELLS = (INPUT + STRIDE - 1u) / STRIDE;

fn position_in_cell(phase: u32) -> vec2u {
    return vec2u(phase % STRIDE.x, phase / STRIDE.x);
}

fn first_tap(phase: u32) -> vec2u {
    return (position_in_cell(phase) + PADDING) % STRIDE;
}

// How many taps this phase has. The first case is a constant, which makes divisions by it cheap.
fn taps(phase: u32) -> vec2u {
    if all(KERNEL % STRIDE == vec2u()) {
        return KERNEL / STRIDE;
    }
    return (KERNEL + STRIDE - 1u - first_tap(phase)) / STRIDE;
}

// Which of this phase's taps a depth belongs to.
fn tap_of(depth: u32) -> vec2u {
    let tap = depth / (4u * OUTPUT_QUADS);
    let across = max(taps(own_phase).x, 1u);
    return vec2u(tap % across, tap / across);
}

fn a_outer(cell: u32) -> Place {
    let at = locate(cell, CELLS);
    let under_first_tap = at.xy + (position_in_cell(own_phase) + PADDING) / STRIDE;
    let place = place_in(OUTPUT, OUTPUT_QUADS, at.z, vec2i(under_first_tap), 0u);
    return only_if(all(at.xy * STRIDE + position_in_cell(own_phase) < INPUT), place);
}

fn a_depth(depth: u32) -> Place {
    return place_in(OUTPUT, OUTPUT_QUADS, 0u, -vec2i(tap_of(depth)), depth / 4u % OUTPUT_QUADS);
}

fn b_outer(channel: u32) -> Place {
    return dense(channel / 4u);
}

fn b_depth(depth: u32) -> Place {
    let tap = first_tap(own_phase) + tap_of(depth) * STRIDE;
    let channel = depth % (4u * OUTPUT_QUADS);
    let place = dense(channel * PATCH_QUADS + (tap.y * KERNEL.x + tap.x) * INPUT_QUADS);
    return only_if(OUTPUT_CHANNELS % 4u == 0u || channel < OUTPUT_CHANNELS, place);
}

fn c_row(cell: u32) -> Place {
    let at = locate(cell, CELLS);
    return place_in(INPUT, INPUT_QUADS, at.z, vec2i(at.xy * STRIDE + position_in_cell(own_phase)), 0u);
}

fn c_column(channel: u32) -> Place {
    return dense(channel / 4u);
}

fn end_depth(phase: u32) -> u32 {
    return taps(phase).x * taps(phase).y * 4u * OUTPUT_QUADS;
}
