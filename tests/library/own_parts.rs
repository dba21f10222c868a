//! A method and scorers that are not built in.

use std::sync::Arc;

use ndarray::Axis;
use oddroad::data::Size;
use oddroad::demo::Condition;
use oddroad::graph::{Filter, Loss, Mean, Shape, Tensor, Variables};
use oddroad::pipeline::{
    Defaults, Evidence, Extractor, Fitted, Inputs, KnownPoints, Method, Needs, Outputs, Scorer,
    Signal, SignalKind,
};
use oddroad::{Detector, Device, NetworkSettings, Registry, Result, Settings};
use serde::{Deserialize, Serialize};

use crate::{scenes, scores, tiny};

/// A pretrained method with no weights, whose features are the brightest pixels of some squares.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pooled {
    pub side: usize,
}

impl Method for Pooled {
    fn name(&self) -> &'static str {
        "pooled"
    }

    fn defaults(&self) -> Defaults {
        Defaults { size: Size::new(32, 24), schedule: None, components: 0, scorers: &["knn"] }
    }

    fn declare(&self, _: &mut Variables, _: Shape, _: usize) -> Result<Arc<dyn Extractor>> {
        Ok(Arc::new(self.clone()))
    }
}

impl Extractor for Pooled {
    fn forward<'t>(&self, _: &Variables, frames: Tensor<'t>) -> Outputs<'t> {
        Outputs::new(frames.max_pool(Filter::square(self.side, self.side, 0)))
    }
}

/// The mean square of the frame itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Brightness;

impl Scorer for Brightness {
    fn name(&self) -> &'static str {
        "brightness"
    }

    fn signals(&self, _: &Fitted) -> Vec<Signal> {
        vec![Signal::new("bright", SignalKind::Condition)]
    }

    fn needs(&self) -> Needs {
        Needs::Network
    }

    fn trace<'t>(&self, _: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let frames = inputs.network()?.0;
        Ok(Evidence::new(frames.loss(Loss::Product, frames, Mean::OfEachFrame)))
    }
}

/// How far the features lie below the known mean. Unless it `sums` them, it gives too many numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Darkness {
    sums: bool,
}

impl Scorer for Darkness {
    fn name(&self) -> &'static str {
        "darkness"
    }

    fn signals(&self, _: &Fitted) -> Vec<Signal> {
        vec![Signal::new("dark", SignalKind::Condition)]
    }

    fn fit(&self, _: &Device, known: &KnownPoints) -> Result<Fitted> {
        Ok(Fitted::default().with("mean", known.points.mean_axis(Axis(0)).unwrap()))
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let frame = Shape { batch: 1, ..inputs.features.shape() };
        let mean = inputs.features.trace().data(frame, fitted.vector("mean", frame.size())?);
        let below = (-1.0 * inputs.features).add_bias(mean);
        Ok(Evidence::new(if self.sums { below.mean_of_pixels().mean_of_channels() } else { below }))
    }
}

#[test]
fn own_parts_share_one_calibration_name_their_signals_and_load_through_a_registry() {
    let own = NetworkSettings::new(Pooled { side: 4 })
        .with_scorer(Brightness)
        .and_scorer(Darkness { sums: true });
    for settings in [Settings::new(own.clone()), Settings::new(own).and(tiny())] {
        let detector =
            Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 1000), &settings).unwrap();
        let whys = |condition, count| {
            let found = detector.score(&Device::Cpu, &scenes(condition, 1, count)).unwrap();
            Vec::from_iter(found.iter().filter_map(|score| score.why))
        };
        assert!((20..80).contains(&whys(Condition::Clear, 1000).len()));
        if settings.networks.len() == 1 {
            assert_eq!(
                [whys(Condition::Snow, 5), whys(Condition::Night, 5)],
                [["bright"; 5], ["dark"; 5]]
            );
        }

        let (file, frames) =
            (tempfile::NamedTempFile::new().unwrap(), scenes(Condition::Snow, 2, 3));
        detector.save(&file).unwrap();
        assert!(
            Detector::load(&file)
                .unwrap_err()
                .to_string()
                .contains("\"pooled\", which is not built in")
        );
        let registry = Registry::default().with_method(Pooled { side: 1 }).with_scorer(Brightness);
        assert!(
            Detector::load_with(&file, &registry).unwrap_err().to_string().contains("\"darkness\"")
        );
        let loaded =
            Detector::load_with(&file, &registry.with_scorer(Darkness { sums: false })).unwrap();
        assert_eq!(scores(&loaded, &frames), scores(&detector, &frames));
    }
}

#[test]
fn a_scorer_that_gives_too_many_numbers_is_refused() {
    let network = NetworkSettings::new(Pooled { side: 4 }).with_scorer(Darkness { sums: false });
    let refusal =
        Detector::train(&Device::Cpu, &scenes(Condition::Clear, 0, 50), &Settings::new(network));
    assert!(refusal.unwrap_err().to_string().contains("a scorer's signals"));
}
