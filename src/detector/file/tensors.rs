//! Named tensors on their way into and out of a safetensors file.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use ndarray::{Array, ArrayRef, Dimension, IxDyn};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The one key in the file's metadata. With several, their order would vary from run to run.
pub const KEY: &str = "oddroad";
const CHECKSUM: &str = "checksum";

/// Why a file was refused, and what to do.
pub struct Refusal(pub String, pub &'static str);

impl Refusal {
    pub fn at(self, path: &std::path::Path) -> crate::Error {
        crate::Error::Model { path: path.to_owned(), cause: self.0, remedy: self.1 }
    }

    /// With the first line of an error as its cause.
    pub fn of(error: &crate::Error, remedy: &'static str) -> Self {
        Self(error.first_line(), remedy)
    }
}

pub fn damaged(cause: impl Display) -> Refusal {
    Refusal(format!("it is damaged ({cause})"), "copy it again, or train a new one")
}

/// A number that the file stores in four bytes.
pub trait Word: bytemuck::Pod {
    const DTYPE: Dtype;

    fn is_number(self) -> bool {
        true
    }
}

impl Word for f32 {
    const DTYPE: Dtype = Dtype::F32;

    fn is_number(self) -> bool {
        self.is_finite()
    }
}

impl Word for u32 {
    const DTYPE: Dtype = Dtype::U32;
}

/// Tensors to write, by name.
#[derive(Default)]
pub struct Writer(BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>);

impl Writer {
    pub fn put<T: Word, D: Dimension>(&mut self, name: &str, values: &ArrayRef<T, D>) {
        let words: Vec<_> =
            values.iter().map(|&value| bytemuck::cast::<T, u32>(value).to_le_bytes()).collect();
        self.0.insert(name.into(), (T::DTYPE, values.shape().to_vec(), words.into_flattened()));
    }

    /// Stores any data, as the bytes of its JSON.
    pub fn put_json(&mut self, name: &str, value: &impl Serialize) {
        let bytes = serde_json::to_vec(value).expect("it is plain data");
        self.0.insert(name.into(), (Dtype::U8, vec![bytes.len()], bytes));
    }

    /// The file, with `header` as its metadata under [`KEY`], and with a checksum.
    pub fn finish(mut self, header: String) -> Vec<u8> {
        let sum = checksum(&header, self.0.values().map(|(_, _, bytes)| &bytes[..]));
        self.put(CHECKSUM, &ndarray::arr0(sum));
        let metadata = HashMap::from([(KEY.into(), header)]);
        let views = self.0.iter().map(|(name, (dtype, shape, bytes))| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("the shape is theirs"))
        });
        safetensors::serialize(views, Some(metadata)).expect("the header is small")
    }
}

/// The tensors of a file, by name.
pub struct Reader<'a>(BTreeMap<String, TensorView<'a>>);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], header: &str) -> Result<Self, Refusal> {
        let Self(mut tensors) = Self::unchecked(bytes)?;
        let stored = tensors.remove(CHECKSUM).ok_or_else(|| damaged("it has no checksum"))?;
        if checksum(header, tensors.values().map(TensorView::data)).to_le_bytes() != stored.data() {
            return Err(damaged("it does not match its checksum"));
        }
        Ok(Self(tensors))
    }

    /// For a file from elsewhere, which has no checksum.
    pub fn unchecked(bytes: &'a [u8]) -> Result<Self, Refusal> {
        Ok(Self(SafeTensors::deserialize(bytes).map_err(damaged)?.tensors().into_iter().collect()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.0.get(name).map(TensorView::shape)
    }

    /// The length of a tensor's first axis, if there is such a tensor and it is not empty.
    pub fn rows(&self, name: &str) -> Option<usize> {
        self.shape(name)?.first().copied().filter(|&rows| rows > 0)
    }

    pub fn get<T: Word, D: Dimension>(
        &self,
        name: &str,
        shape: &[usize],
    ) -> Result<Array<T, D>, Refusal> {
        let tensor = self.0.get(name).filter(|it| it.dtype() == T::DTYPE && it.shape() == shape);
        let tensor = tensor.ok_or_else(|| {
            damaged(format!("it has no {name} of shape {shape:?} in {}", T::DTYPE))
        })?;
        let words = tensor
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|&word| bytemuck::cast(u32::from_le_bytes(word)));
        let words: Vec<T> = words.collect();
        if !words.iter().fold(true, |all, word| all & word.is_number()) {
            return Err(damaged(format!("{name} is not finite")));
        }
        let array = Array::from_shape_vec(IxDyn(shape), words);
        array.and_then(Array::into_dimensionality).map_err(damaged)
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, Refusal> {
        let tensor = self.0.get(name).ok_or_else(|| damaged(format!("it has no {name}")))?;
        serde_json::from_slice(tensor.data()).map_err(damaged)
    }

    pub fn scalar(&self, name: &str) -> Result<f32, Refusal> {
        self.get::<f32, ndarray::Ix0>(name, &[]).map(Array::into_scalar)
    }

    /// A vector of whatever length it has.
    pub fn list<T: Word>(&self, name: &str) -> Result<Vec<T>, Refusal> {
        Ok(self.get::<T, ndarray::Ix1>(name, &[self.rows(name).unwrap_or(0)])?.to_vec())
    }
}

/// The CRC-32 of the header and then of the tensors' bytes, in the order of their names.
fn checksum<'a>(header: &str, tensors: impl Iterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(header.as_bytes());
    tensors.for_each(|bytes| hasher.update(bytes));
    hasher.finalize()
}
