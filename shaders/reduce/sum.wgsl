// Makes a reduction a plain sum.

alias Partial = vec4f;

fn merge(a: Partial, b: Partial) -> Partial {
    return a + b;
}
