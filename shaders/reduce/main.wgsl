// Reduces a tensor, seen as (segments, ROWS, COLUMNS) quads, over its rows, in a fixed order.
//
// The files in front say what is reduced:
//   Partial                             a partial result; all zeros is the empty one
//   term(index, column) -> Partial      that of one quad
//   merge(Partial, Partial) -> Partial
//   finish(segment, column, Partial)    writes the result
//   sweep(Rows, column, Partial)        goes over the rows again, knowing the result
//
// A workgroup takes BLOCK_ROWS rows of TILE_COLUMNS columns. Its threads stride over the rows, and
// tree.wgsl or subgroups.wgsl merges them. A short segment is one block, for `reduce_whole`. A long
// one is BLOCKS blocks, for `reduce_blocks` and then `merge_blocks`. The tensors are bound from
// quad BASE on, and the dispatch starts at block FIRST_BLOCK.

var<storage, read_write> partials: array<Partial>;

const LANES = THREADS / TILE_COLUMNS;
const TILES = (COLUMNS + TILE_COLUMNS - 1u) / TILE_COLUMNS;
const ROW_STEP = LANES * COLUMNS;

// The indices of a thread's quads, ROW_STEP apart.
struct Rows {
    first: u32,
    end: u32,
}

struct Share {
    segment: u32,
    block: u32,
    column: u32,
    lane: u32,
    working: bool,
    rows: Rows,
}

// Each segment has workgroups for this many of its blocks.
fn share_of(id: vec3u, thread: u32, blocks: u32) -> Share {
    let group = group_index(id);
    let segment = (FIRST_BLOCK + group / TILES) / blocks;
    let block = (FIRST_BLOCK + group / TILES) % blocks;
    let column = group % TILES * TILE_COLUMNS + thread % TILE_COLUMNS;
    let lane = thread / TILE_COLUMNS;
    let working = group < GROUPS && column < COLUMNS;
    let first = (segment * ROWS + block * BLOCK_ROWS + lane) * COLUMNS + column - BASE;
    let end = (segment * ROWS + min((block + 1u) * BLOCK_ROWS, ROWS)) * COLUMNS - BASE;
    return Share(segment, block, column, lane, working, Rows(first, select(0u, end, working)));
}

fn reduce_block(thread: u32, share: Share) -> Partial {
    var own: Partial;
    for (var index = share.rows.first; index < share.rows.end; index += ROW_STEP) {
        own = merge(own, term(index, share.column));
    }
    return merge_lanes(thread, own);
}

fn conclude(share: Share, total: Partial) {
    if share.working {
        if share.block == 0u && share.lane == 0u {
            finish(share.segment, share.column, total);
        }
        sweep(share.rows, share.column, total);
    }
}

@compute @workgroup_size(THREADS)
fn reduce_whole(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let share = share_of(id, thread, 1u);
    conclude(share, reduce_block(thread, share));
}

@compute @workgroup_size(THREADS)
fn reduce_blocks(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let share = share_of(id, thread, BLOCKS);
    let partial = reduce_block(thread, share);
    if share.working && share.lane == 0u {
        partials[(share.segment * BLOCKS + share.block) * COLUMNS + share.column] = partial;
    }
}

// Where there is a sweep, every block's workgroup merges the partial results for itself.
@compute @workgroup_size(THREADS)
fn merge_blocks(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let share = share_of(id, thread, MERGING_BLOCKS);
    var own: Partial;
    for (var block = share.lane; block < select(0u, BLOCKS, share.working); block += LANES) {
        own = merge(own, partials[(share.segment * BLOCKS + block) * COLUMNS + share.column]);
    }
    conclude(share, merge_lanes(thread, own));
}
