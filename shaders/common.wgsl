// What every kernel shares.
//
// Tensors are (batch, height, width, channels), with the channels padded with zeros to whole
// quads of four. Indices count quads. Every kernel keeps the padding zero.
//
// Names in capitals that no file defines are constants of one dispatch; src/gpu/shader.rs puts
// them in front, numbers the bindings, and expands the loops marked @unroll.
//
// Three habits keep every compiler content, and scripts/compile-shaders checks the result:
// - Builtins are arguments of their own. In a struct, Tint takes a uniform one for divergent, and
//   naga's HLSL gives a subgroup's no semantic.
// - Zeros are `var x: Alias;`. For `Alias()`, naga's HLSL can define one helper twice.
// - Nothing is named `dx`, which is a namespace in DXC.

// The activations.
const RELU = 0u;
const LEAKY_RELU = 1u;
const TANH = 2u;
const SIGMOID = 3u;
const EXP = 4u;
const GELU = 5u;
const ROOT = 6u;
const GELU_TANH = 7u;
const LOG = 8u;

// Workgroups are numbered through a grid GRID_WIDTH wide. Those from GROUPS on have no work.
fn group_index(id: vec3u) -> u32 {
    return id.y * GRID_WIDTH + id.x;
}

// Which lanes of the quad at `index` are channels, not padding.
fn real_lanes(index: u32, channels: u32) -> vec4<bool> {
    return 4u * (index % ((channels + 3u) / 4u)) + vec4u(0u, 1u, 2u, 3u) < vec4u(channels);
}

// The (x, y, frame) of a pixel that is numbered through frames of this size.
fn locate(pixel: u32, size: vec2u) -> vec3u {
    let row = pixel / size.x;
    return vec3u(pixel % size.x, row % size.y, row / size.y);
}

fn sum_lanes(quad: vec4f) -> f32 {
    return (quad.x + quad.y) + (quad.z + quad.w);
}

// `exp` only sees arguments up to zero, so nothing overflows under fast math.
fn sigmoid(x: vec4f) -> vec4f {
    let small = exp(-abs(x));
    return select(vec4f(1.0), small, x < vec4f()) / (1.0 + small);
}
