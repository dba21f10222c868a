// Calls `apply(i)` for each of COUNT quads, one a thread.
// The tensors are bound from their quad FIRST on, so `i` is quad FIRST + i of the whole.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let i = group_index(id) * THREADS + thread;
    if i < COUNT {
        apply(i);
    }
}
