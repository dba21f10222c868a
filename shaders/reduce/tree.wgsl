// Gives every thread of a reduction the merge of its column's lanes, through workgroup memory.

alias Reducer = Invocation;

var<workgroup> tree: array<Partial, THREADS>;

// A level merges four, since a barrier costs more than a merge.
fn merge_lanes(at: Reducer, own: Partial) -> Partial {
    tree[at.thread] = own;
    for (var left = THREADS; left > TILE_COLUMNS; left = max(left / 4u, TILE_COLUMNS)) {
        workgroupBarrier();
        let next = max(left / 4u, TILE_COLUMNS);
        if at.thread < next {
            var merged = tree[at.thread];
            for (var other = at.thread + next; other < left; other += next) {
                merged = merge(merged, tree[other]);
            }
            tree[at.thread] = merged;
        }
    }
    workgroupBarrier();
    return tree[at.thread % TILE_COLUMNS];
}
