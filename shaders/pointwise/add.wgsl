// value + addend

var<storage, read> addend: array<vec4f>;

fn add(index: u32, value: vec4f) -> vec4f {
    return value + addend[index - ADDEND_BASE];
}
