//! Named tensors on their way into and out of a safetensors file.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use half::f16;
use half::slice::HalfFloatSliceExt;
use ndarray::{ArcArray, Array, ArrayRef, Dimension, IxDyn};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The one key in the file's metadata. With several, their order would vary from run to run.
const KEY: &str = "oddroad";
const CHECKSUM: &str = "checksum";

pub fn damaged(cause: impl Display) -> Error {
    Error::invalid(format!("it is damaged ({cause})"), "copy it again, or train a new one")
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

struct Stored<'a> {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Cow<'a, [u8]>,
}

impl Stored<'_> {
    fn of<T: Word, D: Dimension>(values: &ArrayRef<T, D>) -> Self {
        let words: Vec<_> =
            values.iter().map(|&value| bytemuck::cast::<T, u32>(value).to_le_bytes()).collect();
        Self {
            dtype: T::DTYPE,
            shape: values.shape().to_vec(),
            bytes: words.into_flattened().into(),
        }
    }

    fn of_json(value: &impl Serialize) -> Self {
        let bytes = serde_json::to_vec(value).expect("it is plain data");
        Self { dtype: Dtype::U8, shape: vec![bytes.len()], bytes: bytes.into() }
    }
}

/// Tensors to write, by name.
#[derive(Default)]
pub struct Writer(BTreeMap<String, Stored<'static>>);

impl Writer {
    pub fn put<T: Word, D: Dimension>(&mut self, name: &str, values: &ArrayRef<T, D>) {
        self.0.insert(name.into(), Stored::of(values));
    }

    /// Stores the values as `f16` if that loses nothing, and otherwise as they are.
    pub fn put_compact<D: Dimension>(&mut self, name: &str, values: &ArrayRef<f32, D>) {
        let halves = Vec::from_iter(values.iter().map(|&value| f16::from_f32(value)));
        if !halves.to_f32_vec().iter().eq(values.iter()) {
            return self.put(name, values);
        }
        let bytes = Vec::from_iter(halves.into_iter().map(f16::to_le_bytes)).into_flattened();
        self.0.insert(
            name.into(),
            Stored { dtype: Dtype::F16, shape: values.shape().to_vec(), bytes: bytes.into() },
        );
    }

    /// Stores any data, as the bytes of its JSON.
    pub fn put_json(&mut self, name: &str, value: &impl Serialize) {
        self.0.insert(name.into(), Stored::of_json(value));
    }

    /// The file, with `header` as its metadata, and with a checksum.
    pub fn finish(mut self, header: String) -> Vec<u8> {
        self.put(CHECKSUM, &ndarray::arr0(checksum(&header, &self.0)));
        let metadata = HashMap::from([(KEY.into(), header)]);
        let views = self.0.iter().map(|(name, Stored { dtype, shape, bytes })| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("the shape is theirs"))
        });
        safetensors::serialize(views, Some(metadata)).expect("the header is small")
    }
}

/// The tensors of a file, by name.
pub struct Reader<'a>(BTreeMap<String, Stored<'a>>);

impl<'a> Reader<'a> {
    pub fn metadata(bytes: &[u8]) -> Result<HashMap<String, String>> {
        // A zip archive, or a pickle.
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x80\x02\x8a\x0a") {
            let remedy = "convert a GANomaly generator with scripts/convert_ganomaly.py";
            return Err(Error::invalid("it is a PyTorch checkpoint, not safetensors", remedy));
        }
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| {
            Error::invalid(
                format!("it is cut short, or is not a model ({error})"),
                "give a whole model file",
            )
        })?;
        Ok(header.metadata().clone().unwrap_or_default())
    }

    /// The header of a file that oddroad wrote.
    pub fn header(bytes: &[u8]) -> Result<Option<String>> {
        Ok(Self::metadata(bytes)?.remove(KEY))
    }

    pub fn new(bytes: &'a [u8], header: &str) -> Result<Self> {
        let Self(mut tensors) = Self::unchecked(bytes)?;
        let stored = tensors.remove(CHECKSUM).ok_or_else(|| damaged("it has no checksum"))?;
        if checksum(header, &tensors).to_le_bytes() != *stored.bytes {
            return Err(damaged("it does not match its checksum"));
        }
        Ok(Self(tensors))
    }

    /// Opens a file from elsewhere, which has no checksum.
    pub fn unchecked(bytes: &'a [u8]) -> Result<Self> {
        let stored = |(name, view): (String, TensorView<'a>)| {
            (
                name,
                Stored {
                    dtype: view.dtype(),
                    shape: view.shape().into(),
                    bytes: view.data().into(),
                },
            )
        };
        Ok(Self(
            SafeTensors::deserialize(bytes)
                .map_err(damaged)?
                .tensors()
                .into_iter()
                .map(stored)
                .collect(),
        ))
    }

    /// Adds a tensor that an older format lacks.
    pub fn add<T: Word, D: Dimension>(&mut self, name: &str, values: &ArrayRef<T, D>) {
        self.0.insert(name.into(), Stored::of(values));
    }

    pub fn add_json(&mut self, name: &str, value: &impl Serialize) {
        self.0.insert(name.into(), Stored::of_json(value));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.0.get(name).map(|tensor| &tensor.shape[..])
    }

    /// The length of a tensor's first axis, if there is such a tensor and it is not empty.
    pub fn rows(&self, name: &str) -> Option<usize> {
        self.shape(name)?.first().copied().filter(|&rows| rows > 0)
    }

    pub fn get<T: Word, D: Dimension>(&self, name: &str, shape: &[usize]) -> Result<Array<T, D>> {
        let fits = |dtype| dtype == T::DTYPE || (dtype, T::DTYPE) == (Dtype::F16, Dtype::F32);
        let tensor = self.0.get(name).filter(|it| fits(it.dtype) && it.shape == shape);
        let tensor = tensor.ok_or_else(|| {
            damaged(format!("it has no {name} of shape {shape:?} in {}", T::DTYPE))
        })?;
        let words: Vec<T> = if tensor.dtype == Dtype::F16 {
            let halves = tensor.bytes.as_chunks().0.iter().map(|&half| f16::from_le_bytes(half));
            Vec::from_iter(halves).to_f32_vec().into_iter().map(bytemuck::cast).collect()
        } else {
            tensor
                .bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| bytemuck::cast(u32::from_le_bytes(word)))
                .collect()
        };
        if !words.iter().fold(true, |all, word| all & word.is_number()) {
            return Err(damaged(format!("{name} is not finite")));
        }
        Array::from_shape_vec(IxDyn(shape), words)
            .and_then(Array::into_dimensionality)
            .map_err(damaged)
    }

    /// Every `f32` tensor whose name starts with `prefix`, by the rest of its name.
    pub fn arrays_under(&self, prefix: &str) -> Result<BTreeMap<String, ArcArray<f32, IxDyn>>> {
        let found =
            self.0.iter().filter(|(name, it)| name.starts_with(prefix) && it.dtype == Dtype::F32);
        found
            .map(|(name, it)| {
                Ok((name[prefix.len()..].into(), self.get(name, &it.shape)?.into_shared()))
            })
            .collect()
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let tensor = self.0.get(name).ok_or_else(|| damaged(format!("it has no {name}")))?;
        serde_json::from_slice(&tensor.bytes).map_err(damaged)
    }

    pub fn scalar(&self, name: &str) -> Result<f32> {
        self.get::<f32, ndarray::Ix0>(name, &[]).map(Array::into_scalar)
    }

    /// A vector of whatever length it has.
    pub fn list<T: Word>(&self, name: &str) -> Result<Vec<T>> {
        Ok(self.get::<T, ndarray::Ix1>(name, &[self.rows(name).unwrap_or(0)])?.to_vec())
    }
}

/// The CRC-32 of the header and then of the tensors' bytes, in the order of their names.
fn checksum(header: &str, tensors: &BTreeMap<String, Stored>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(header.as_bytes());
    tensors.values().for_each(|tensor| hasher.update(&tensor.bytes));
    hasher.finalize()
}
