// Calls `apply(i)` for each of COUNT quads, one a thread.
// The tensors are bound from their quad FIRST on, so `i` is quad FIRST + i of the whole.

@compute @workgroup_size(THREADS)
fn main(at: Invocation) {
    let i = group_index(at) * THREADS + at.thread;
    if i < COUNT {
        apply(i);
    }
}
