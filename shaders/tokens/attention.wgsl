// Attention among the TOKENS pixels of each frame, for each of HEADS heads of HEAD_QUADS quads:
//   y = softmax(SCALE * query . keys) . values
//
// A workgroup takes one head of a block of THREADS queries, one a thread. A thread goes through the
// keys four at a time, and rescales its sums whenever a larger score turns up (Milakov and
// Gimelshein 2018), so no weight is ever stored. The threads read the same key at the same time.
// The tensors are bound from quad Y_BASE on, and the dispatch starts at block FIRST_BLOCK.

var<storage, read> queries: array<vec4f>;
var<storage, read> keys: array<vec4f>;
var<storage, read> values: array<vec4f>;
var<storage, read_write> y: array<vec4f>;

const QUADS = HEADS * HEAD_QUADS;
const BLOCKS = (TOKENS + THREADS - 1u) / THREADS;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = group_index(id);
    let block = FIRST_BLOCK + group / HEADS;
    let token = block % BLOCKS * THREADS + thread;
    if group >= GROUPS || token >= TOKENS {
        return;
    }
    let head = block / BLOCKS * TOKENS * QUADS + group % HEADS * HEAD_QUADS - Y_BASE;

    var query: array<vec4f, HEAD_QUADS>;
    var sums: array<vec4f, HEAD_QUADS>;
    @unroll for (var quad = 0u; quad < HEAD_QUADS; quad++) {
        query[quad] = SCALE * queries[head + token * QUADS + quad];
    }
    var largest = -1e30;
    var total = 0.0;
    for (var first = 0u; first < TOKENS; first += 4u) {
        // Past the end, the last key stands in, with no weight.
        let four = first + vec4u(0u, 1u, 2u, 3u);
        let rows = head + min(four, vec4u(TOKENS - 1u)) * QUADS;
        var scores = vec4f();
        @unroll for (var quad = 0u; quad < HEAD_QUADS; quad++) {
            let k = rows + quad;
            let columns = transpose(mat4x4f(keys[k.x], keys[k.y], keys[k.z], keys[k.w]));
            scores = add_product(scores, columns, query[quad]);
        }

        let before = largest;
        largest = max(max(max(scores.x, scores.y), max(scores.z, scores.w)), before);
        let kept = exp(before - largest);
        let weights = select(vec4f(), exp(scores - largest), four < vec4u(TOKENS));
        total = total * kept + sum_lanes(weights);
        @unroll for (var quad = 0u; quad < HEAD_QUADS; quad++) {
            let v = rows + quad;
            let columns = mat4x4f(values[v.x], values[v.y], values[v.z], values[v.w]);
            sums[quad] = add_product(sums[quad] * kept, columns, weights);
        }
    }
    @unroll for (var quad = 0u; quad < HEAD_QUADS; quad++) {
        y[head + token * QUADS + quad] = sums[quad] / total;
    }
}

// sum + m * v, in an order that makes every step a multiply-add.
fn add_product(sum: vec4f, m: mat4x4f, v: vec4f) -> vec4f {
    return sum + m[0] * v.x + m[1] * v.y + m[2] * v.z + m[3] * v.w;
}
