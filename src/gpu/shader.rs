//! Composes a shader from `.wgsl` files and the constants of one dispatch.
//!
//! The files are WGSL with a few conveniences:
//! - A storage buffer has no `@binding`. It is bound by name, and numbered here.
//! - `@unroll for (var i = 0u; i < N; i++) {` is expanded, so that arrays indexed by `i` become
//!   registers on every driver. `N` is a literal or a constant of the dispatch.
//! - A directive, such as `enable f16;`, moves to the top.

use std::fmt::{self, Write};

/// The text of a file in `shaders/`.
macro_rules! wgsl {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $path, ".wgsl"))
    };
}
pub(super) use wgsl;

/// The value of a WGSL constant.
#[derive(Clone, Debug)]
pub(super) enum Constant {
    Flag(bool),
    Count(usize),
    Number(f64),
    /// Vertical then horizontal, which WGSL sees as (x, y).
    Pair([usize; 2]),
    List(Vec<Constant>),
    /// A function of `(index, value)` that passes the value through these in order.
    Chain(Vec<&'static str>),
    /// A word that replaces the constant's name, for a type that WGSL cannot alias.
    Word(String),
}

impl Constant {
    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    fn declaration(&self, name: &str) -> String {
        match self {
            Self::Chain(_) => {
                format!("fn {name}(index: u32, value: vec4f) -> vec4f {{ return {self}; }}")
            }
            Self::Word(_) => format!("// {name} is {self}"),
            _ => format!("const {name} = {self};"),
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flag(flag) => write!(formatter, "{flag}"),
            Self::Count(count) => write!(formatter, "{count}u"),
            Self::Number(number) => write!(formatter, "{:e}f", *number as f32),
            Self::Pair([y, x]) => write!(formatter, "vec2u({x}u, {y}u)"),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(formatter, "array({})", items.join(", "))
            }
            Self::Chain(calls) => {
                calls.iter().rev().try_for_each(|call| write!(formatter, "{call}(index, "))?;
                write!(formatter, "value{}", ")".repeat(calls.len()))
            }
            Self::Word(word) => word.fmt(formatter),
        }
    }
}

macro_rules! constant_from {
    ($($variant:ident($type:ty)),*) => {$(
        impl From<$type> for Constant {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
constant_from!(Flag(bool), Count(usize), Number(f64), Pair([usize; 2]));

/// A shader before it is composed.
#[derive(Clone, Debug, Default)]
pub(super) struct Shader {
    pub files: Vec<&'static str>,
    pub constants: Vec<(String, Constant)>,
}

impl Shader {
    /// Whether the files declare the buffer `name` as one that they write.
    pub fn writes(&self, name: &str) -> bool {
        let declaration = format!("var<storage, read_write> {name}:");
        self.files.iter().any(|file| file.contains(&declaration))
    }

    /// The WGSL source, with the buffers in `bound` numbered in that order.
    pub fn compose(&self, bound: &[&str]) -> String {
        let mut lines = Vec::new();
        for file in &self.files {
            self.unroll(&file.lines().collect::<Vec<_>>(), &mut lines);
        }
        for (name, constant) in &self.constants {
            if let Constant::Word(word) = constant {
                lines.iter_mut().for_each(|line| *line = line.replace(name, word));
            }
        }
        let directive =
            |line: &String| line.starts_with("enable ") || line.starts_with("diagnostic(");
        let (directives, lines): (Vec<_>, Vec<_>) = lines.into_iter().partition(directive);
        let constants = self.constants.iter().map(|(name, constant)| constant.declaration(name));

        let mut source = String::new();
        // A buffer that only another entry point uses still needs a number of its own.
        let mut unbound = bound.len()..;
        for line in directives.into_iter().chain(constants).chain(lines) {
            if let Some(name) = storage_name(&line) {
                let binding = bound.iter().position(|&other| other == name);
                let binding = binding.or_else(|| unbound.next()).expect("the range is endless");
                write!(source, "@group(0) @binding({binding}) ").expect("strings grow");
            }
            writeln!(source, "{line}").expect("strings grow");
        }
        source
    }

    fn unroll(&self, mut lines: &[&str], output: &mut Vec<String>) {
        while let [line, rest @ ..] = lines {
            lines = rest;
            let Some((indent, counter, bound)) = unrolled_loop(line) else {
                output.push(line.to_string());
                continue;
            };
            let closing = format!("{indent}}}");
            let end = rest.iter().position(|&line| line == closing).expect("a loop is closed");
            for index in 0..self.count(bound) {
                output.push(format!("{indent}{{ const {counter} = {index}u;"));
                self.unroll(&rest[..=end], output);
            }
            lines = &rest[end + 1..];
        }
    }

    fn count(&self, bound: &str) -> usize {
        match self.constants.iter().find(|(name, _)| name == bound) {
            Some(&(_, Constant::Count(count))) => count,
            _ => bound.trim_end_matches('u').parse().expect("a loop's bound is a known count"),
        }
    }
}

fn storage_name(line: &str) -> Option<&str> {
    Some(line.strip_prefix("var<storage")?.split_once("> ")?.1.split_once(':')?.0)
}

/// The indentation, counter and bound of a line that opens an unrolled loop.
fn unrolled_loop(line: &str) -> Option<(&str, &str, &str)> {
    let (indent, header) = line.split_once("@unroll for (var ")?;
    let (counter, rest) = header.split_once(" = 0u; ")?;
    Some((indent, counter, rest.split_once(" < ")?.1.split_once(';')?.0))
}
