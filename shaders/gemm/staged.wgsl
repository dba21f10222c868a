// Feeds core.wgsl through workgroup memory, which is how a GPU reaches its arithmetic peak.
// The workgroup loads DEPTH_STEP depths of its tile of A and of B, a 4x4 block a thread, and then
// every thread multiplies from those. A thread writes whole quads only: Metal may turn a write to
// one lane into a write of all four.

// [depth][quad]
var<workgroup> a_stage: array<vec4f, DEPTH_STEP * TILE_ROWS>;
var<workgroup> b_stage: array<vec4f, DEPTH_STEP * TILE_COLUMNS>;

const DEPTH_QUADS = DEPTH_STEP / 4u;
const_assert DEPTH_QUADS * max(TILE_ROWS, TILE_COLUMNS) <= THREADS;

// The block that a loader moves, as (outer quad, depth). Neighbours read neighbouring memory.
fn block_of(loader: u32, along_depth: bool, quads: u32) -> vec2u {
    if along_depth {
        return vec2u(loader / DEPTH_QUADS, loader % DEPTH_QUADS * 4u);
    }
    return vec2u(loader % quads, loader / quads * 4u);
}

@compute @workgroup_size(THREADS)
fn main(at: Invocation) {
    if group_index(at) >= GROUPS {
        return;
    }
    let tile = tile_of(group_index(at));
    // Where there are threads to spare, the first load A and the last load B.
    let a_loader = at.thread;
    let b_loader = (at.thread + DEPTH_QUADS * TILE_COLUMNS) % THREADS;
    let a_block = block_of(a_loader, A_ALONG_DEPTH, TILE_ROWS);
    let b_block = block_of(b_loader, B_ALONG_DEPTH, TILE_COLUMNS);
    let a_strip = strip_at(A, tile.row + 4u * a_block.x);
    let b_strip = strip_at(B, tile.column + 4u * b_block.x);

    var sums = Sums();
    for (var depth = tile.first_depth; depth < tile.end_depth; depth += DEPTH_STEP) {
        if a_loader < DEPTH_QUADS * TILE_ROWS {
            let block = load_block(A, a_strip, depth + a_block.y);
            @unroll for (var k = 0u; k < 4u; k++) {
                a_stage[(a_block.y + k) * TILE_ROWS + a_block.x] = block[k];
            }
        }
        if b_loader < DEPTH_QUADS * TILE_COLUMNS {
            let block = load_block(B, b_strip, depth + b_block.y);
            @unroll for (var k = 0u; k < 4u; k++) {
                b_stage[(b_block.y + k) * TILE_COLUMNS + b_block.x] = block[k];
            }
        }
        workgroupBarrier();

        @unroll for (var k = 0u; k < DEPTH_STEP; k++) {
            var columns: array<vec4f, THREAD_COLUMNS>;
            @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
                columns[j] = b_stage[k * TILE_COLUMNS + column_quad(at.thread, j)];
            }
            @unroll for (var i = 0u; i < THREAD_ROWS; i++) {
                let rows = a_stage[k * TILE_ROWS + row_quad(at.thread, i)];
                @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
                    sums[i][j] = add_outer_product(sums[i][j], rows, columns[j]);
                }
            }
        }
        workgroupBarrier();
    }
    store(tile, at.thread, &sums);
}
