//! A network's weights, PCA, scorers and calibration as named tensors.

use ndarray::{Array1, Axis, Ix1, Ix2, arr0, aview1, stack};

use super::header::NetworkHeader;
use super::tensors::{Reader, Writer, damaged};
use super::variables::{read_variables, write_variables};
use crate::Result;
use crate::detector::{Network, Signals};
use crate::pipeline::{Explanation, Fitted};
use crate::stats::Pca;

/// What the names of a network's tensors start with. The first network's are as in PyTorch.
pub fn prefix(index: usize, method: &str) -> String {
    if index == 0 { String::new() } else { format!("{method}/") }
}

pub fn write(file: &mut Writer, prefix: &str, network: &Network) {
    let name = |name: &str| format!("{prefix}{name}");
    write_variables(file, prefix, &network.variables, network.settings.method.rounds_weights());
    if let Ok(embeddings) =
        stack(Axis(0), &Vec::from_iter(network.texts.values().map(|it| it.view())))
    {
        file.put_json(&name("texts"), &Vec::from_iter(network.texts.keys()));
        file.put(&name("texts.embeddings"), &embeddings);
    }
    file.put(&name("fingerprints"), &Array1::from_iter(network.fingerprints.iter().copied()));
    if let Some(Pca { mean, components, variances, total_variance }) = &network.stages.pca {
        file.put(&name("pca.mean"), mean);
        file.put(&name("pca.components"), components);
        file.put(&name("pca.variances"), variances);
        file.put(&name("pca.total_variance"), &arr0(*total_variance));
    }
    for (scorer, Fitted(arrays)) in &network.stages.scorers {
        let (scorer, Signals { frames, values, .. }) =
            (scorer.name(), &network.calibration[scorer.name()]);
        arrays.iter().for_each(|(key, values)| file.put(&name(&format!("{scorer}.{key}")), values));
        file.put(&name(&format!("calibration.{scorer}")), values);
        file.put(&name(&format!("calibration.{scorer}.frames")), &aview1(frames));
    }
    if let Some(scorer) = network.stages.explaining(Explanation::Nearest) {
        file.put_json(&name(&format!("{}.frames", scorer.name())), &network.known);
    }
    network.map_scale.iter().for_each(|scale| file.put(&name("map.scale"), &aview1(scale)));
}

/// Fills a network that `header` has declared.
pub fn read(
    file: &Reader,
    prefix: &str,
    header: &NetworkHeader,
    mut network: Network,
) -> Result<Network> {
    let name = |name: &str| format!("{prefix}{name}");
    read_variables(file, &mut network.variables, |own| Some(name(own)))?;
    network.fingerprints = file.list(&name("fingerprints"))?.into_iter().collect();
    if file.shape(&name("texts")).is_some() {
        let texts: Vec<String> = file.json(&name("texts"))?;
        let shape = [texts.len(), network.shapes().0.size()];
        let embeddings = file.get::<f32, Ix2>(&name("texts.embeddings"), &shape)?;
        network.texts =
            texts.into_iter().zip(embeddings.outer_iter().map(|it| it.to_owned())).collect();
    }
    if let Some(count) = file.rows(&name("pca.components")) {
        let length = network.shapes().0.size();
        network.stages.pca = Some(Pca {
            mean: file.get(&name("pca.mean"), &[length])?,
            components: file.get(&name("pca.components"), &[count, length])?,
            variances: file.get(&name("pca.variances"), &[count])?,
            total_variance: file.scalar(&name("pca.total_variance"))?,
        });
    }
    let is_held = |scorer: &str| header.scorers.iter().any(|it| it.is_held && it.name == scorer);
    for scorer in network.settings.scorers.iter().filter(|scorer| is_held(scorer.name())) {
        let calibration = name(&format!("calibration.{}", scorer.name()));
        let frames: Vec<u32> = file.list(&format!("{calibration}.frames"))?;
        let fitted = Fitted(file.arrays_under(&name(&format!("{}.", scorer.name())))?);
        let columns = scorer.signals(&fitted);
        let values = file.get(&calibration, &[frames.len(), columns.len()])?;
        network.calibration.insert(scorer.name(), Signals { frames, values, columns });
        network.stages.scorers.push((scorer.clone(), fitted));
    }
    if let Some(missing) = network.settings.in_use.iter().find(|name| !is_held(name)) {
        return Err(damaged(format!("it has no {missing} scorer")));
    }
    if let Some(scorer) = network.stages.explaining(Explanation::Nearest) {
        network.known = file.json(&name(&format!("{}.frames", scorer.name())))?;
        let mut arrays = network.stages.scorers.iter().flat_map(|(_, fitted)| fitted.0.values());
        if !arrays.any(|array| array.shape().first() == Some(&network.known.len())) {
            return Err(damaged("it does not name each of its known frames"));
        }
    }
    if network.stages.explaining(Explanation::Map).is_some() {
        let scale = file.get::<f32, Ix1>(&name("map.scale"), &[2])?;
        network.map_scale = Some([scale[0], scale[1]]);
    }
    Ok(network)
}
