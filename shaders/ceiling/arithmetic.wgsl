// Nothing but multiply-adds, to find an adapter's ceiling. A thread keeps CHAINS independent quads,
// so that no instruction waits for the one before it.

var<storage, read_write> sums: array<vec4f>;

fn apply(i: u32) {
    // Zeros, which the compiler cannot know.
    let factor = sums[i];
    var chains: array<vec4f, CHAINS>;
    @unroll for (var chain = 0u; chain < CHAINS; chain++) {
        chains[chain] = factor + vec4f(f32(chain));
    }
    for (var turn = 0u; turn < TURNS; turn++) {
        @unroll for (var repeat = 0u; repeat < REPEATS; repeat++) {
            @unroll for (var chain = 0u; chain < CHAINS; chain++) {
                chains[chain] = fma(chains[chain], factor, factor);
            }
        }
    }
    var sum = vec4f();
    @unroll for (var chain = 0u; chain < CHAINS; chain++) {
        sum += chains[chain];
    }
    sums[i] = sum;
}
