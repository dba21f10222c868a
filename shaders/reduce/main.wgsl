// Reduces a tensor, seen as (segments, ROWS, COLUMNS) quads, over its rows, in a fixed order.
//
// The file in front says what is reduced:
//   Partial                             a partial result; all zeros is the empty one
//   term(index, column) -> Partial      that of one quad
//   merge(Partial, Partial) -> Partial
//   finish(segment, column, Partial)    writes the result
//
// A workgroup takes BLOCK_ROWS rows of TILE_COLUMNS columns. Its threads stride over the rows and
// then merge as a tree. A short segment is one block, for `reduce_whole`. A long one is BLOCKS
// blocks, for `reduce_blocks` and then `merge_blocks`. The tensors are bound from quad BASE on,
// and the dispatch starts at block FIRST_BLOCK.

var<storage, read_write> partials: array<Partial>;
var<workgroup> tree: array<Partial, THREADS>;

const LANES = THREADS / TILE_COLUMNS;
const TILES = (COLUMNS + TILE_COLUMNS - 1u) / TILE_COLUMNS;

struct Share {
    // Numbered through all segments.
    block: u32,
    column: u32,
    lane: u32,
    working: bool,
}

fn share_of(at: Invocation) -> Share {
    let group = group_index(at);
    let column = group % TILES * TILE_COLUMNS + at.thread % TILE_COLUMNS;
    let working = group < GROUPS && column < COLUMNS;
    return Share(FIRST_BLOCK + group / TILES, column, at.thread / TILE_COLUMNS, working);
}

// Lane zero of each column gets the merge of that column's lanes.
fn merge_lanes(thread: u32, own: Partial) -> Partial {
    var merged = own;
    for (var half = THREADS / 2u; half >= TILE_COLUMNS; half /= 2u) {
        if thread >= half && thread < 2u * half {
            tree[thread] = merged;
        }
        workgroupBarrier();
        if thread < half {
            merged = merge(merged, tree[thread + half]);
        }
    }
    return merged;
}

fn reduce_block(thread: u32, share: Share) -> Partial {
    let first = share.block % BLOCKS * BLOCK_ROWS;
    let end = select(0u, min(first + BLOCK_ROWS, ROWS), share.working);
    var own = Partial();
    for (var row = first + share.lane; row < end; row += LANES) {
        let index = (share.block / BLOCKS * ROWS + row) * COLUMNS + share.column - BASE;
        own = merge(own, term(index, share.column));
    }
    return merge_lanes(thread, own);
}

@compute @workgroup_size(THREADS)
fn reduce_whole(at: Invocation) {
    let share = share_of(at);
    let total = reduce_block(at.thread, share);
    if share.working && share.lane == 0u {
        finish(share.block, share.column, total);
    }
}

@compute @workgroup_size(THREADS)
fn reduce_blocks(at: Invocation) {
    let share = share_of(at);
    let partial = reduce_block(at.thread, share);
    if share.working && share.lane == 0u {
        partials[share.block * COLUMNS + share.column] = partial;
    }
}

// Here a share's block is a whole segment.
@compute @workgroup_size(THREADS)
fn merge_blocks(at: Invocation) {
    let share = share_of(at);
    var own = Partial();
    for (var block = share.lane; block < select(0u, BLOCKS, share.working); block += LANES) {
        own = merge(own, partials[(share.block * BLOCKS + block) * COLUMNS + share.column]);
    }
    let total = merge_lanes(at.thread, own);
    if share.working && share.lane == 0u {
        finish(share.block, share.column, total);
    }
}
