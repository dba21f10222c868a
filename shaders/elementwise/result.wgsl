// Writes the kernel's `value_at(i)`, after its epilogue.

var<storage, read_write> result: array<vec4f>;

fn apply(i: u32) {
    result[i] = EPILOGUE(FIRST + i, value_at(i));
}
