// value * FACTOR

fn scale_by_factor(index: u32, value: vec4f) -> vec4f {
    return FACTOR * value;
}
