// The KEPT smallest of each segment's candidates and of its earlier ones, in order, with their indices.
//
// A segment has ROWS quads of candidates, CHANNELS a pixel, numbered from FIRST_INDEX. This dispatch
// searches those from FIRST_ROW to END_ROW, with a workgroup for each segment from FIRST_SEGMENT on.
//
// Each thread knows the smallest of its share that has not been taken. In each round the workgroup
// takes the smallest of those, and only the thread that held it searches again. So no thread keeps a
// list, which a GPU would have to spill to memory.

var<storage, read> candidates: array<vec4u>;
var<storage, read> earlier_values: array<vec4u>;
var<storage, read> earlier_indices: array<vec4f>;
var<storage, read_write> values: array<vec4u>;
var<storage, read_write> indices: array<vec4f>;

const QUADS = (CHANNELS + 3u) / 4u;
const KEPT_QUADS = (KEPT + 3u) / 4u;
const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;

// An entry: the `key_of` its value, and its index.
alias Partial = vec2u;
// The largest f32, which stands in where there are too few.
const NONE = vec2u(SIGN | (INFINITY - 1u), 0u);

// A whole number that sorts as the float with these bits does. A NaN goes first, as minus infinity,
// so that it shows in whatever follows.
fn key_of(bits: u32) -> u32 {
    let number = select(bits, SIGN | INFINITY, (bits & ~SIGN) > INFINITY);
    return select(number | SIGN, ~number, number > SIGN);
}

fn bits_of(key: u32) -> u32 {
    return select(~key, key & ~SIGN, key >= SIGN);
}

fn precedes(a: Partial, b: Partial) -> bool {
    return (a.x < b.x) | ((a.x == b.x) & (a.y < b.y));
}

fn merge(a: Partial, b: Partial) -> Partial {
    return select(a, b, precedes(b, a));
}

// Merges the real lanes of a quad that come after `taken` into `best`.
fn search_quad(best: Partial, taken: Partial, bits: vec4u, numbers: vec4u, real: vec4<bool>) -> Partial {
    var found = best;
    @unroll for (var lane = 0u; lane < 4u; lane++) {
        let entry = vec2u(key_of(bits[lane]), numbers[lane]);
        found = select(found, entry, real[lane] & precedes(taken, entry) & precedes(entry, found));
    }
    return found;
}

// The smallest in a thread's share that comes after `taken`.
fn search(segment: u32, thread: u32, taken: Partial) -> Partial {
    var best = NONE;
    for (var row = FIRST_ROW + thread; row < END_ROW; row += THREADS) {
        let numbers = FIRST_INDEX + row / QUADS * CHANNELS + 4u * (row % QUADS) + vec4u(0u, 1u, 2u, 3u);
        let bits = candidates[segment * ROWS + row - CANDIDATES_BASE];
        best = search_quad(best, taken, bits, numbers, real_lanes(row, CHANNELS));
    }
    if thread < KEPT_QUADS {
        let quad = segment * KEPT_QUADS + thread;
        let numbers = vec4u(earlier_indices[quad]);
        best = search_quad(best, taken, earlier_values[quad], numbers, real_lanes(thread, KEPT));
    }
    return best;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    // A workgroup with no work of its own repeats the last one's, and writes nothing.
    let segment = FIRST_SEGMENT + min(group_index(id), GROUPS - 1u);
    var taken: Partial;
    var own: Partial;
    // Thread q gathers quad q of the result.
    var kept_bits: vec4u;
    var kept_indices: vec4u;
    for (var rank = 0u; rank < KEPT; rank++) {
        if all(own == taken) {
            own = search(segment, thread, taken);
        }
        taken = merge_lanes(thread, own);
        workgroupBarrier();
        let here = 4u * thread + vec4u(0u, 1u, 2u, 3u) == vec4u(rank);
        kept_bits = select(kept_bits, vec4u(bits_of(taken.x)), here);
        kept_indices = select(kept_indices, vec4u(taken.y), here);
    }
    if thread < KEPT_QUADS && group_index(id) < GROUPS {
        values[segment * KEPT_QUADS + thread] = kept_bits;
        indices[segment * KEPT_QUADS + thread] = vec4f(kept_indices);
    }
}
