//! Reads the files in `fixtures/`.

use ndarray::{Array, Array4, ArrayD, Dimension};
use oddroad::graph::{Feed, Variables};
use safetensors::{Dtype, SafeTensors};

pub struct Fixture(SafeTensors<'static>);

impl Fixture {
    pub fn open(name: &str) -> Self {
        // Cargo runs a test in the package's folder, and the bundle of `measure-gpu` in its own.
        let path = format!("kernels-tests/fixtures/{name}.safetensors");
        Self(SafeTensors::deserialize(std::fs::read(path).unwrap().leak()).unwrap())
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    pub fn get<D: Dimension>(&self, name: &str) -> Array<f64, D> {
        let tensor = self.0.tensor(name).expect(name);
        let read = |bytes: &[u8]| match tensor.dtype() {
            Dtype::F32 => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
            _ => f64::from_le_bytes(bytes.try_into().unwrap()),
        };
        let values = tensor.data().chunks(tensor.dtype().bitsize() / 8).map(read).collect();
        ArrayD::from_shape_vec(tensor.shape(), values).unwrap().into_dimensionality().unwrap()
    }

    pub fn floats<D: Dimension>(&self, name: &str) -> Array<f32, D> {
        self.get(name).mapv(|value| value as f32)
    }

    pub fn frames(&self, step: usize) -> Feed<'static> {
        Feed::Bytes(self.0.tensor(&format!("frames/{step}")).unwrap().data())
    }

    /// Sets every variable from the tensor `<prefix>/<its name>`.
    pub fn load(&self, prefix: &str, variables: &mut Variables) {
        for variable in variables.all() {
            let values: Array4<f32> =
                self.floats(&format!("{prefix}/{}", variables.name(variable)));
            assert_eq!(values.dim(), variables[variable].dim());
            variables.values_mut(variable).assign(&values);
        }
    }
}
