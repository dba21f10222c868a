// Ends every submission. A driver may drop one without a word, so the host checks this count.

var<storage, read_write> count: u32;

@compute @workgroup_size(1)
fn main() {
    count += 1u;
}
