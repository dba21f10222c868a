//! Reads format 1 as if it were format 2.
//!
//! Format 1 has one network, and one flat object with the settings of every method and scorer. Each
//! scorer's calibration scores are sorted, which is harmless since only one scorer is ever in use.

use ndarray::{Array1, Axis};
use serde::Deserialize;
use serde_json::Value;

use super::header::{Header, NetworkHeader, ScorerHeader};
use super::tensors::{Reader, damaged};
use crate::Result;
use crate::data::{Depth, Format, Framing};
use crate::detector::{History, Provenance};
use crate::pipeline::Schedule;
use crate::stats::Colours;

const SCORERS: [&str; 9] = [
    "svm",
    "knn",
    "hotelling",
    "residual",
    "patches",
    "reconstruction",
    "latent",
    "same-encoder",
    "discriminator",
];

#[derive(Deserialize)]
struct OldHeader {
    settings: Value,
    provenance: Value,
}

#[derive(Deserialize)]
struct OldSettings {
    method: String,
    format: Format,
    #[serde(flatten)]
    schedule: Schedule,
    seed: u64,
    components: usize,
    scorer: String,
    false_alarm_rate: f64,
}

/// Gives the header in the new form, and adds the tensors that the new form has.
pub fn migrate(header: &str, file: &mut Reader, colours: &Colours) -> Result<Header> {
    let OldHeader { settings, provenance } = serde_json::from_str(header).map_err(damaged)?;
    let old = OldSettings::deserialize(&settings).map_err(damaged)?;
    let mut history = History::deserialize(&provenance).map_err(damaged)?;
    let is_pretrained = ["resnet", "dino"].contains(&&*old.method);
    // Only an imported generator can have taken no step, and it came without a discriminator.
    history.is_imported = !is_pretrained && history.steps == 0;
    if file.shape("calibration.discriminator").is_none() {
        history.untrained =
            file.names().filter(|name| name.starts_with("critic.")).map(String::from).collect();
    }

    let (mut scorers, mut frames) = (Vec::new(), 0);
    for name in SCORERS {
        let calibration = format!("calibration.{name}");
        let is_held = file.shape(&calibration).is_some();
        if is_held {
            let scores = Array1::from(file.list::<f32>(&calibration)?);
            frames = frames.max(scores.len() as u32);
            file.add(&format!("{calibration}.frames"), &Array1::from_iter(0..scores.len() as u32));
            file.add(&calibration, &scores.insert_axis(Axis(1)));
        }
        scorers.push(ScorerHeader { name: name.into(), settings: settings.clone(), is_held });
    }
    file.add("scenes", &Array1::from_iter(0..frames));
    file.add_json("framing", &framing(colours));

    let network = NetworkHeader {
        method: old.method,
        settings,
        format: old.format,
        schedule: (!is_pretrained).then_some(old.schedule),
        components: old.components,
        scorers,
        in_use: vec![old.scorer],
        history,
    };
    Ok(Header {
        format_version: 1,
        seed: old.seed,
        false_alarm_rate: old.false_alarm_rate,
        provenance: Provenance::deserialize(&provenance).map_err(damaged)?,
        networks: vec![network],
        drives: Vec::new(),
    })
}

/// Format 1 took every 16-bit frame to use its whole range. Known frames that were bright cannot have
/// had 14 bits or fewer, so such a model can refuse those. A darker model goes on taking any frame.
fn framing(colours: &Colours) -> Framing {
    let is_bright = colours.mean.iter().any(|&level| level > 64.0);
    if is_bright { Framing::default().with_depth(Depth::Bytes) } else { Framing::default() }
}
