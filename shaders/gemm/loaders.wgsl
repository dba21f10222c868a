// Divides among a workgroup's threads the loading of DEPTH_STEP depths of its tile, for staged.wgsl
// and cooperative.wgsl. A loader moves four quads that start at one depth, so that it works out one
// depth's place a turn: those of four neighbouring rows if a quad lies along the depth, and
// otherwise one from each quarter of the tile.

const DEPTH_QUADS = DEPTH_STEP / 4u;
const A_LOADERS = DEPTH_QUADS * TILE_ROWS;
const B_LOADERS = DEPTH_QUADS * TILE_COLUMNS;

struct Loader {
    // Where in the tile its first quad starts. The others are `outer_step` apart.
    outer: u32,
    depth: u32,
    strip: Strip,
}

fn tile_quads(side: u32) -> u32 {
    return select(TILE_COLUMNS, TILE_ROWS, side == LEFT);
}

fn outer_step(side: u32) -> u32 {
    return select(tile_quads(side), 1u, along_depth(side));
}

// Neighbours read neighbouring memory.
fn loader_of(side: u32, tile: Tile, number: u32) -> Loader {
    let quarter = tile_quads(side) / 4u;
    let outer = 4u * select(number % quarter, number / DEPTH_QUADS, along_depth(side));
    let depth = select(number / quarter, number % DEPTH_QUADS * 4u, along_depth(side));
    let first = select(tile.column, tile.row, side == LEFT) + outer;
    return Loader(outer, depth, strip_at(side, first, outer_step(side)));
}

// Four quads as they were loaded, and which of them count. Nothing waits for them until `masked`.
struct Block {
    quads: mat4x4f,
    inside: vec4<bool>,
}

// A loader's quads of the turn that starts at `depth`. One outside the frame is read from the start
// of the tensor, which is cheaper than a branch.
fn load(side: u32, loader: Loader, depth: u32) -> Block {
    let inner = depth_place(side, depth + loader.depth);
    var block: Block;
    var index: vec4u;
    @unroll for (var n = 0u; n < 4u; n++) {
        let at = address(side, loader.strip[n], inner);
        block.inside[n] = at.inside;
        index[n] = select(0u, at.index, at.inside);
    }
    if side == LEFT {
        block.quads = mat4x4f(a[index.x], a[index.y], a[index.z], a[index.w]);
    } else {
        block.quads = mat4x4f(b[index.x], b[index.y], b[index.z], b[index.w]);
    }
    return block;
}

fn masked(block: Block) -> mat4x4f {
    var quads: mat4x4f;
    @unroll for (var n = 0u; n < 4u; n++) {
        quads[n] = select(vec4f(), block.quads[n], block.inside[n]);
    }
    return quads;
}
