// Feeds core.wgsl through workgroup memory, which is how a GPU reaches its arithmetic peak.
//
// In each turn the threads stage the blocks that they hold, start loading the next ones, and
// multiply from the stage while those are on their way. A thread writes whole quads only: Metal may
// turn a write to one lane into a write of all four.
//
// A small tile would leave a GPU short of threads, so it has several TEAMS. Each is a whole grid of
// threads that takes a share of each turn's depths, and their sums are added at the end.

const TEAM = ROW_THREADS * COLUMN_THREADS;
const_assert THREADS == TEAMS * TEAM && A_LOADERS + B_LOADERS <= THREADS;

// A as [depth][quad], and then B. At the end, a block from each thread, as [row][thread].
var<workgroup> stage: array<vec4f, 4u * THREADS>;

// Quads are shuffled within a depth, so that neighbouring loaders write to different banks.
fn staged(side: u32, depth: u32, quad: u32) -> u32 {
    let by_quad = depth / 4u * max(8u / DEPTH_QUADS, 1u);
    let shuffle = select(depth * (tile_quads(side) / 4u), by_quad, along_depth(side)) % 8u;
    return side * 4u * A_LOADERS + depth * tile_quads(side) + (quad ^ shuffle);
}

// Which of a team's first depths has the same shuffle as its depth `k`.
fn shuffled_like(side: u32, k: u32) -> u32 {
    return select(k % max(32u / tile_quads(side), 1u), k / 4u * 4u, along_depth(side));
}

// Where a loader's four quads go, once those that lie along the depth are transposed.
fn slots_of(side: u32, loader: Loader) -> vec4u {
    var slots: vec4u;
    @unroll for (var n = 0u; n < 4u; n++) {
        let across = staged(side, loader.depth, (loader.outer + n * outer_step(side)) / 4u);
        slots[n] = select(across, staged(side, loader.depth + n, loader.outer / 4u), along_depth(side));
    }
    return slots;
}

fn stage_block(side: u32, slots: vec4u, block: Block) {
    var quads = masked(block);
    if along_depth(side) {
        quads = transpose(quads);
    }
    @unroll for (var n = 0u; n < 4u; n++) {
        stage[slots[n]] = quads[n];
    }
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
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    if group_index(id) >= GROUPS {
        return;
    }
    let tile = tile_of(group_index(id));
    // The first threads load A, and the last B. What any between them load is dropped.
    let side = select(RIGHT, LEFT, thread < A_LOADERS);
    let loads = A_LOADERS + B_LOADERS == THREADS || side == LEFT || thread >= THREADS - B_LOADERS;
    let loader = loader_of(side, tile, thread % (DEPTH_QUADS * tile_quads(side)));
    let slots = slots_of(side, loader);
    let member = thread % TEAM;
    let team_depth = thread / TEAM % TEAMS * TEAM_DEPTH;
    // Only those that `shuffled_like` picks are used, and so take registers.
    var reads: array<vec2u, TEAM_DEPTH>;
    @unroll for (var k = 0u; k < TEAM_DEPTH; k++) {
        reads[k].x = staged(LEFT, team_depth + k, row_quad(member, 0u));
        reads[k].y = staged(RIGHT, team_depth + k, column_quad(member, 0u));
    }

    var sums: Sums;
    var block: Block;
    if tile.first_depth < tile.end_depth {
        block = load(side, loader, tile.first_depth);
    }
    for (var depth = tile.first_depth; depth < tile.end_depth; depth += DEPTH_STEP) {
        if loads {
            stage_block(side, slots, block);
        }
        workgroupBarrier();
        // The last turn loads its own depths again, which is cheaper than a branch.
        let next = depth + DEPTH_STEP;
        block = load(side, loader, select(depth, next, next < tile.end_depth));

        @unroll for (var k = 0u; k < TEAM_DEPTH; k++) {
            let like = vec2u(shuffled_like(LEFT, k), shuffled_like(RIGHT, k));
            let a_quads = reads[like.x].x + (k - like.x) * TILE_ROWS;
            let b_quads = reads[like.y].y + (k - like.y) * TILE_COLUMNS;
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
            store_block(tile, thread, i, j, sums[i][j]);
        }
    }
}
