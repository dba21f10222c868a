// A pointwise operation that no other kernel took as its epilogue starts from a copy.
//
// Each other file here is one step of an epilogue: a function from a quad's index in the whole
// result, and its value so far, to its next value. EPILOGUE calls the chosen ones in order.

var<storage, read> x: array<vec4f>;

fn value_at(i: u32) -> vec4f {
    return x[i];
}
