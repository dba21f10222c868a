// The implicit matrix product behind every convolution:
//   C[row, column] = sum over depth of A[row, depth] * B[column, depth]
//
// No matrix is ever built. A loader (shaders/convolution/) says where their elements lie:
//   a_outer(row), b_outer(column) -> Place     the part of an address that depends on that index
//   a_depth(depth), b_depth(depth) -> Place    and the part that depends on the depth
//   c_row(row), c_column(column) -> Place      the two parts of an address in C
//   A_EXTENT, B_EXTENT, C_EXTENT               the frame outside which there is no element
//   A_ALONG_DEPTH, B_ALONG_DEPTH               whether a quad is four depths or four outer indices
//   end_depth(phase) -> u32
//
// A workgroup computes one tile of C, TILE_ROWS x TILE_COLUMNS quads, for one slice of the depth and
// one phase. direct.wgsl, staged.wgsl and cooperative.wgsl are the three ways of doing so. With
// several slices, `c` holds a partial result for each, and sum_slices.wgsl adds them in order.
//
// The tensors are bound from their quads A_BASE, B_BASE and C_BASE on.

var<storage, read> a: array<vec4f>;
var<storage, read> b: array<vec4f>;
var<storage, read_write> c: array<vec4f>;

const LEFT = 0u;
const RIGHT = 1u;

// An element's place is the sum of an outer one and a depth one.
struct Place {
    quad: i32,
    // The pixel's position in its frame, as (x, y).
    at: vec2i,
}

// A position that no sum brings back into a frame.
const NOWHERE = vec2i(1 << 29);

// A place in a matrix that has no frame to fall out of.
fn dense(quad: u32) -> Place {
    return Place(i32(quad), vec2i());
}

fn only_if(inside: bool, place: Place) -> Place {
    return Place(place.quad, select(NOWHERE, place.at, inside));
}

// Which of PHASES products this workgroup belongs to. Tint takes a private variable for divergent, so
// nothing that decides whether a barrier is reached may read it.
var<private> own_phase: u32;

struct Tile {
    row: u32,
    column: u32,
    slice: u32,
    first_depth: u32,
    end_depth: u32,
}

// Neighbouring workgroups share their rows of A.
fn tile_of(group: u32) -> Tile {
    let phase = group / COLUMN_TILES % PHASES;
    own_phase = phase;
    let row = FIRST_ROW + group / (COLUMN_TILES * PHASES) % ROW_TILES * 4u * TILE_ROWS;
    let column = group % COLUMN_TILES * 4u * TILE_COLUMNS;
    let slice = group / (COLUMN_TILES * PHASES * ROW_TILES);
    let depth = FIRST_DEPTH + slice * SLICE_DEPTH;
    return Tile(row, column, slice, depth, min(depth + SLICE_DEPTH, end_depth(phase)));
}

fn outer_place(side: u32, index: u32) -> Place {
    if side == LEFT {
        return only_if(WHOLE_ROWS || index < END_ROW, a_outer(index));
    }
    return only_if(WHOLE_COLUMNS || index < COLUMNS, b_outer(index));
}

fn depth_place(side: u32, depth: u32) -> Place {
    let inside = WHOLE_DEPTH || depth < end_depth(own_phase);
    if side == LEFT {
        return only_if(inside, a_depth(depth));
    }
    return only_if(inside, b_depth(depth));
}

fn along_depth(side: u32) -> bool {
    return select(B_ALONG_DEPTH, A_ALONG_DEPTH, side == LEFT);
}

// A quad's index in `a` or `b`, and whether there is one.
struct Address {
    index: u32,
    inside: bool,
}

fn address(side: u32, outer: Place, inner: Place) -> Address {
    let index = u32(outer.quad + inner.quad) - select(B_BASE, A_BASE, side == LEFT);
    let at = vec2u(outer.at + inner.at);
    return Address(index, all(at < select(B_EXTENT, A_EXTENT, side == LEFT)));
}

// The places of four rows of A or columns of B.
alias Strip = array<Place, 4>;

fn strip_at(side: u32, first: u32, step: u32) -> Strip {
    return Strip(
        outer_place(side, first),
        outer_place(side, first + step),
        outer_place(side, first + 2u * step),
        outer_place(side, first + 3u * step),
    );
}

fn store_quad(tile: Tile, row: u32, column: u32, sums: vec4f) {
    let inside = (WHOLE_ROWS || row < END_ROW) && (WHOLE_COLUMNS || column < COLUMNS);
    if inside && all(vec2u(c_row(row).at + c_column(column).at) < C_EXTENT) {
        let index = tile.slice * C_QUADS + u32(c_row(row).quad + c_column(column).quad);
        var value = sums;
        if ACCUMULATE {
            value += c[index - C_BASE];
        }
        c[index - C_BASE] = EPILOGUE(index, value);
    }
}
