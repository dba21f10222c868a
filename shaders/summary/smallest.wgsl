// The KEPT smallest of each segment's candidates and of its earlier ones, with their indices, as a
// reduction of one column whose partial result is a short sorted list.
//
// The candidates have CHANNELS a pixel, and each segment's are numbered from FIRST_INDEX.

var<storage, read> candidates: array<vec4f>;
var<storage, read> earlier_values: array<vec4f>;
var<storage, read> earlier_indices: array<vec4f>;
var<storage, read_write> values: array<vec4f>;
var<storage, read_write> indices: array<vec4f>;

const QUADS = (CHANNELS + 3u) / 4u;
const KEPT_QUADS = (KEPT + 3u) / 4u;

struct Entry {
    value: f32,
    index: f32,
}

struct Partial {
    count: u32,
    ascending: array<Entry, KEPT>,
}

fn precedes(a: Entry, b: Entry) -> bool {
    return a.value < b.value || (a.value == b.value && a.index < b.index);
}

fn insert(list: ptr<function, Partial>, entry: Entry) {
    var at = (*list).count;
    (*list).count = min(at + 1u, KEPT);
    for (; at > 0u && precedes(entry, (*list).ascending[at - 1u]); at--) {
        if at < KEPT {
            (*list).ascending[at] = (*list).ascending[at - 1u];
        }
    }
    if at < KEPT {
        (*list).ascending[at] = entry;
    }
}

fn term(index: u32, column: u32) -> Partial {
    let row = (BASE + index) % ROWS;
    let first = FIRST_INDEX + row / QUADS * CHANNELS + 4u * (row % QUADS);
    let quad = candidates[index];
    let real = real_lanes(row, CHANNELS);
    var list = Partial();
    @unroll for (var lane = 0u; lane < 4u; lane++) {
        if real[lane] {
            insert(&list, Entry(quad[lane], f32(first + lane)));
        }
    }
    return list;
}

fn merge(a: Partial, b: Partial) -> Partial {
    var merged = a;
    var added = b;
    for (var at = 0u; at < added.count; at++) {
        insert(&merged, added.ascending[at]);
    }
    return merged;
}

fn finish(segment: u32, column: u32, total: Partial) {
    let first = segment * KEPT_QUADS;
    var list = total;
    for (var at = 0u; at < KEPT; at++) {
        let quad = first + at / 4u;
        insert(&list, Entry(earlier_values[quad][at % 4u], earlier_indices[quad][at % 4u]));
    }
    for (var quad = 0u; quad < KEPT_QUADS; quad++) {
        var kept_values = vec4f();
        var kept_indices = vec4f();
        @unroll for (var lane = 0u; lane < 4u; lane++) {
            if 4u * quad + lane < KEPT {
                kept_values[lane] = list.ascending[4u * quad + lane].value;
                kept_indices[lane] = list.ascending[4u * quad + lane].index;
            }
        }
        values[first + quad] = kept_values;
        indices[first + quad] = kept_indices;
    }
}
