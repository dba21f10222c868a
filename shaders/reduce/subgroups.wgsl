// Gives thread zero of a plain sum of one column the total, with one barrier.
// It assumes nothing of which threads share a subgroup, or of how many do.

struct Reducer {
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_invocation_id) member: u32,
}

const_assert TILE_COLUMNS == 1u;

var<workgroup> subtotals: array<Partial, THREADS>;

fn merge_lanes(at: Reducer, own: Partial) -> Partial {
    let subtotal = subgroupAdd(own);
    if at.member == 0u {
        subtotals[at.subgroup] = subtotal;
    }
    workgroupBarrier();
    var total = Partial();
    for (var subgroup = 0u; subgroup < select(0u, at.subgroups, at.thread == 0u); subgroup++) {
        total += subtotals[subgroup];
    }
    return total;
}
