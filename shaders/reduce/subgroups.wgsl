// Gives every thread of a plain sum of one column the total, with one barrier.
// It assumes nothing of which threads share a subgroup, or of how many do.

const_assert TILE_COLUMNS == 1u;

// Each subgroup's sum in the place of one of its threads, and zeros elsewhere.
var<workgroup> subtotals: array<Partial, THREADS>;

fn merge_lanes(thread: u32, own: Partial) -> Partial {
    let member = subgroupExclusiveAdd(1u);
    let members = subgroupAdd(1u);
    subtotals[thread] = select(vec4f(), subgroupAdd(own), member == 0u);
    workgroupBarrier();
    var total: Partial;
    for (var other = member; other < THREADS; other += members) {
        total += subtotals[other];
    }
    return subgroupAdd(total);
}
