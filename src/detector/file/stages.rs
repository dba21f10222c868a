//! Each stage of a detector as named tensors.

use std::collections::BTreeMap;

use ndarray::{ArrayD, Ix1, Ix2, arr0, aview1, aview2};

use super::tensors::{Reader, Refusal, Writer, damaged};
use crate::detector::fitting::Norms;
use crate::detector::{Settings, Stages};
use crate::graph::{Role, Shape, Variable, Variables};
use crate::stats::{Calibration, Colours, Neighbours, OneClassSvm, Pca};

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

pub fn write_network(file: &mut Writer, variables: &Variables) {
    for variable in variables.all() {
        let (axes, shape) = in_pytorch(variables, variable);
        let values = variables[variable].view().permuted_axes(axes);
        file.put(variables.name(variable), &values.to_shape(shape).expect("the sizes are equal"));
    }
}

/// Reads each variable that `stored_as` gives a name for.
pub fn read_network(
    file: &Reader,
    variables: &mut Variables,
    stored_as: impl Fn(&str) -> Option<String>,
) -> Result<(), Refusal> {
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

pub fn write_later_stages(file: &mut Writer, stages: &Stages) {
    if let Some(Pca { mean, components, variances, total_variance }) = &stages.pca {
        file.put("pca.mean", mean);
        file.put("pca.components", components);
        file.put("pca.variances", variances);
        file.put("pca.total_variance", &arr0(*total_variance));
    }
    if let Some(OneClassSvm { support, weights, rho, gamma }) = &stages.svm {
        file.put("svm.support", support);
        file.put("svm.weights", weights);
        file.put("svm.rho", &arr0(*rho));
        file.put("svm.gamma", &arr0(*gamma));
    }
    if let Some(neighbours) = &stages.neighbours {
        file.put("knn.bank", &neighbours.bank);
        file.put_json("knn.frames", &stages.known);
    }
    if let Some(patches) = &stages.patches {
        file.put("patches.bank", &patches.bank);
    }
}

pub fn read_later_stages(
    file: &Reader,
    settings: &Settings,
    stages: &mut Stages,
) -> Result<(), Refusal> {
    let (mut length, patch_length) = stages.network.feature_counts();
    if let Some(count) = file.rows("pca.components") {
        stages.pca = Some(Pca {
            mean: file.get("pca.mean", &[length])?,
            components: file.get("pca.components", &[count, length])?,
            variances: file.get("pca.variances", &[count])?,
            total_variance: file.scalar("pca.total_variance")?,
        });
        length = count;
    }
    if let Some(count) = file.rows("svm.support") {
        stages.svm = Some(OneClassSvm {
            support: file.get("svm.support", &[count, length])?,
            weights: file.get("svm.weights", &[count])?,
            rho: file.scalar("svm.rho")?,
            gamma: file.scalar("svm.gamma")?,
        });
    }
    if let Some(count) = file.rows("knn.bank") {
        let bank = file.get("knn.bank", &[count, length])?;
        stages.neighbours = Some(Neighbours { bank, count: settings.neighbours });
        stages.known = file.json("knn.frames")?;
        if stages.known.len() != count {
            return Err(damaged("it does not name each of its known frames"));
        }
    }
    if let Some((count, length)) = file.rows("patches.bank").zip(patch_length) {
        stages.patches =
            Some(Neighbours { bank: file.get("patches.bank", &[count, length])?, count: 1 });
    }
    Ok(())
}

pub fn write_norms(file: &mut Writer, norms: &Norms) {
    for (scorer, calibration) in &norms.calibrations {
        file.put(&format!("calibration.{scorer}"), &aview1(calibration.scores()));
    }
    norms.map_scale.iter().for_each(|scale| file.put("map.scale", &aview1(scale)));
    file.put("colours.mean", &aview1(&norms.colours.mean));
    file.put("colours.covariance", &aview2(&norms.colours.covariance));
}

pub fn read_norms(file: &Reader, settings: &Settings, stages: &Stages) -> Result<Norms, Refusal> {
    let mut calibrations = BTreeMap::new();
    for scorer in stages.scorers(settings) {
        let calibration = Calibration::new(file.list(&format!("calibration.{scorer}"))?);
        let threshold = calibration.threshold(settings.false_alarm_rate);
        threshold.ok_or_else(|| damaged("it has too few calibration scores"))?;
        calibrations.insert(scorer, calibration);
    }
    if !calibrations.contains_key(&settings.scorer) {
        return Err(damaged(format!("it has no {} scorer", settings.scorer)));
    }
    let scale =
        file.rows("map.scale").map(|_| file.get::<f32, Ix1>("map.scale", &[2])).transpose()?;
    let mean = file.get::<f32, Ix1>("colours.mean", &[3])?;
    let covariance = file.get::<f32, Ix2>("colours.covariance", &[3, 3])?;
    let colours = Colours {
        mean: [0, 1, 2].map(|channel| mean[channel]),
        covariance: [0, 1, 2].map(|row| [0, 1, 2].map(|column| covariance[[row, column]])),
    };
    Ok(Norms { calibrations, map_scale: scale.map(|scale| [scale[0], scale[1]]), colours })
}
