// Moves every running mean and variance of a graph towards the batch's.
//
// Each of the UPDATES blends QUADS quads of `batch`, from SOURCES on, into `running`, from TARGETS
// on. A thread takes the same quad of each in turn, so a layer that ran twice is updated in order.

var<storage, read> batch: array<vec4f>;
var<storage, read_write> running: array<vec4f>;

fn apply(i: u32) {
    @unroll for (var update = 0u; update < UPDATES; update++) {
        if i < QUADS[update] {
            let at = TARGETS[update] + i;
            running[at] = KEEPS[update] * running[at] + TAKES[update] * batch[SOURCES[update] + i];
        }
    }
}
