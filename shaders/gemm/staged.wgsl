// Feeds core.wgsl through workgroup memory, which is how a GPU reaches its arithmetic peak.
//
// In each turn the threads stage the blocks that they hold, start loading the next ones, and
// multiply from the stage while those are on their way. A thread writes whole quads only: Metal may
// turn a write to one lane into a write of all four.
//
// A small tile would leave a GPU short of threads, so it has several TEAMS. Each is a whole grid of
// threads that takes a share of each turn's depths, and their sums are added at the end.

const TEAM = ROW_THREADS * COLUMN_THREADS;
const_assert THREADS == TEAMS * TEAM && LOADERS <= THREADS;

// A as [depth][quad], and then B. At the end, a block from each thread, as [row][thread].
var<workgroup> stage: array<vec4f, 4u * THREADS>;

// Quads are shuffled within a depth, so that neighbouring loaders write to different banks.
fn staged(side: u32, depth: u32, quad: u32) -> u32 {
    let shuffle = select(0u, depth / 4u * max(8u / DEPTH_QUADS, 1u) % 8u, along_depth(side));
    let row = side * 4u * A_LOADERS + depth * select(TILE_COLUMNS, TILE_ROWS, side == LEFT);
    return row + quad / 8u * 8u + ((quad % 8u) ^ shuffle);
}

// Adds the teams' blocks (i, j) in order. Each team writes some of the rows.
fn store_block(tile: Tile, thread: u32, i: u32, j: u32, block: mat4x4f) {
    if TEAMS == 1u {
        @unroll for (var row = 0u; row < 4u; row++) {
            store_row(tile, thread, i, j, row, block[row]);
        }
        return;
    }
    @unroll for (var row = 0u; row < 4u; row++) {
        stage[row * THREADS + thread] = block[row];
    }
    workgroupBarrier();
    for (var row = thread / TEAM; row < 4u; row += TEAMS) {
        var sum = vec4f();
        @unroll for (var team = 0u; team < TEAMS; team++) {
            sum += stage[row * THREADS + team * TEAM + thread % TEAM];
        }
        store_row(tile, thread % TEAM, i, j, row, sum);
    }
    workgroupBarrier();
}

@compute @workgroup_size(THREADS)
fn main(at: Invocation) {
    if group_index(at) >= GROUPS {
        return;
    }
    let tile = tile_of(group_index(at));
    let loader = loader_of(tile, at.thread);
    let loads_a = loader.number < A_LOADERS;
    let slot = staged(select(RIGHT, LEFT, loads_a), loader.depth, loader.quad);
    let pitch = select(TILE_COLUMNS, TILE_ROWS, loads_a);
    let member = at.thread % TEAM;
    let team_depth = at.thread / TEAM % TEAMS * TEAM_DEPTH;

    var sums = Sums();
    var block = mat4x4f();
    if tile.first_depth < tile.end_depth {
        block = load(loader, tile.first_depth);
    }
    for (var depth = tile.first_depth; depth < tile.end_depth; depth += DEPTH_STEP) {
        if LOADERS == THREADS || loader.number < LOADERS {
            @unroll for (var k = 0u; k < 4u; k++) {
                stage[slot + k * pitch] = block[k];
            }
        }
        workgroupBarrier();
        if depth + DEPTH_STEP < tile.end_depth {
            block = load(loader, depth + DEPTH_STEP);
        }

        @unroll for (var k = 0u; k < TEAM_DEPTH; k++) {
            // Offsets from the first of four depths, and from a first quad, are constants.
            let first = team_depth + k / 4u * 4u;
            let a_quads = staged(LEFT, first, row_quad(member, 0u)) + k % 4u * TILE_ROWS;
            let b_quads = staged(RIGHT, first, column_quad(member, 0u)) + k % 4u * TILE_COLUMNS;
            var columns: array<vec4f, THREAD_COLUMNS>;
            @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
                columns[j] = stage[b_quads + j * COLUMN_THREADS];
            }
            @unroll for (var i = 0u; i < THREAD_ROWS; i++) {
                let rows = stage[a_quads + i * ROW_THREADS];
                @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
                    sums[i][j] = add_outer_product(sums[i][j], rows, columns[j]);
                }
            }
        }
        workgroupBarrier();
    }
    @unroll for (var i = 0u; i < THREAD_ROWS; i++) {
        @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
            store_block(tile, at.thread, i, j, sums[i][j]);
        }
    }
}
