// value * multiplier

var<storage, read> multiplier: array<vec4f>;

fn multiply(index: u32, value: vec4f) -> vec4f {
    return value * multiplier[index - MULTIPLIER_BASE];
}
