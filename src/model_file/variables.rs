//! A network's variables as tensors in PyTorch's layouts.

use ndarray::ArrayD;

use super::tensors::{Reader, Writer};
use crate::Result;
use crate::graph::{Role, Shape, Variable, Variables};

/// The order of a variable's axes in PyTorch, and its shape there.
fn in_pytorch(variables: &Variables, variable: Variable) -> ([usize; 4], Vec<usize>) {
    let shape @ Shape { batch, height, width, channels } = variables.shape(variable);
    match variables.role(variable) {
        Role::Filter => ([0, 3, 1, 2], vec![batch, channels, height, width]),
        Role::Matrix => ([0, 1, 2, 3], vec![batch, channels]),
        Role::Tokens => ([0, 1, 2, 3], vec![1, width, channels]),
        Role::Vector | Role::Statistic | Role::Optimizer => ([0, 1, 2, 3], vec![shape.size()]),
    }
}

/// Values that `are_rounded` to `f16` are stored as that.
pub fn write_variables(file: &mut Writer, prefix: &str, variables: &Variables, are_rounded: bool) {
    for variable in variables.all() {
        let (axes, shape) = in_pytorch(variables, variable);
        let values = variables[variable].view().permuted_axes(axes);
        let (name, values) = (
            format!("{prefix}{}", variables.name(variable)),
            values.to_shape(shape).expect("the sizes are equal"),
        );
        if are_rounded { file.put_compact(&name, &values) } else { file.put(&name, &values) }
    }
}

/// Reads each variable that `stored_as` gives a name for.
pub fn read_variables(
    file: &Reader,
    variables: &mut Variables,
    stored_as: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    for variable in variables.all() {
        let Some(name) = stored_as(variables.name(variable)) else { continue };
        let (axes, shape) = in_pytorch(variables, variable);
        let stored: ArrayD<f32> = file.get(&name, &shape)?;
        let mut values = variables.values_mut(variable).permuted_axes(axes);
        let stored = stored.to_shape(values.dim()).expect("the sizes are equal");
        values.assign(&stored);
    }
    Ok(())
}
