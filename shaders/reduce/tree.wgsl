// Gives every thread of a reduction the merge of its column's lanes, through workgroup memory.

var<workgroup> tree: array<Partial, THREADS>;

// A level merges four, since a barrier costs more than a merge.
fn merge_lanes(thread: u32, own: Partial) -> Partial {
    tree[thread] = own;
    @unroll for (var level = 0u; level < LEVELS; level++) {
        const left = THREADS >> (2u * level);
        const next = max(left / 4u, TILE_COLUMNS);
        workgroupBarrier();
        if thread < next {
            var merged = tree[thread];
            @unroll for (var other = 0u; other < 3u; other++) {
                if (other + 1u) * next < left {
                    merged = merge(merged, tree[thread + (other + 1u) * next]);
                }
            }
            tree[thread] = merged;
        }
    }
    workgroupBarrier();
    return tree[thread % TILE_COLUMNS];
}
