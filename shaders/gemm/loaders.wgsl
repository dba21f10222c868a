// Divides among a workgroup's threads the loading of DEPTH_STEP depths of its tile, for staged.wgsl
// and cooperative.wgsl. A loader moves one 4x4 block: the first loaders of A, and the next of B.

const DEPTH_QUADS = DEPTH_STEP / 4u;
const A_LOADERS = DEPTH_QUADS * TILE_ROWS;
const LOADERS = DEPTH_QUADS * (TILE_ROWS + TILE_COLUMNS);

struct Loader {
    number: u32,
    // The block's place in the tile.
    quad: u32,
    depth: u32,
    strip: Strip,
}

// Neighbours read neighbouring memory.
fn loader_on(side: u32, number: u32, first: u32, quads: u32) -> Loader {
    let block = number - side * A_LOADERS;
    let quad = select(block % quads, block / DEPTH_QUADS, along_depth(side));
    let depth = 4u * select(block / quads, block % DEPTH_QUADS, along_depth(side));
    return Loader(number, quad, depth, strip_at(side, first + 4u * quad));
}

fn loader_of(tile: Tile, number: u32) -> Loader {
    if number < A_LOADERS {
        return loader_on(LEFT, number, tile.row, TILE_ROWS);
    }
    return loader_on(RIGHT, number, tile.column, TILE_COLUMNS);
}

// A loader's block of the step that starts at `depth`, as [depth][outer].
fn load(loader: Loader, depth: u32) -> mat4x4f {
    var block = mat4x4f();
    if loader.number < A_LOADERS {
        block = load_block(LEFT, loader.strip, depth + loader.depth);
    } else if loader.number < LOADERS {
        block = load_block(RIGHT, loader.strip, depth + loader.depth);
    }
    return block;
}
