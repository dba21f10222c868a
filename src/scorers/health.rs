//! The camera's health as a scorer: a direction for each fault, learned from simulated ones.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::data::Fault;
use crate::graph::Shape;
use crate::pipeline::{Evidence, Fitted, Inputs, KnownPoints, Needs, Scorer, Signal, SignalKind};
use crate::stats::discriminants;
use crate::{Device, Error, Result};

/// A fault that stands far out of the known frames is found with a handicap too, and so leaves more of
/// the false alarms to the faults that are hard to see.
const HANDICAPS: [(&str, f32); 9] = [
    ("moved", 0.0),
    ("soiled", 0.5),
    ("colour", 0.5),
    ("noisy", 1.0),
    ("blurred", 1.5),
    ("blocked", 1.5),
    ("dark", 1.5),
    ("overexposed", 1.5),
    ("hazy", 1.5),
];

/// How far a frame's statistics have moved towards each of the simulated camera [`Fault`]s.
///
/// For each name it learns a matrix, with a row for each kind of that fault: a direction, and then an
/// offset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// The faults that are looked for, by name, each with its [handicap](Signal::handicap).
    pub faults: BTreeMap<String, f32>,
}

impl Default for Health {
    fn default() -> Self {
        Self { faults: HANDICAPS.map(|(name, handicap)| (name.into(), handicap)).into() }
    }
}

impl Scorer for Health {
    fn name(&self) -> &'static str {
        "health"
    }

    fn about(&self) -> &'static str {
        "Camera faults, such as blur, mud or a knock, learned by simulating them on the known frames"
    }

    fn needs(&self) -> Needs {
        Needs::Statistics
    }

    fn learns_from_faults(&self) -> bool {
        true
    }

    fn check(&self) -> Result<()> {
        let is_sound = |(name, handicap): (&String, &f32)| {
            Fault::ALL.iter().any(|fault| fault.name == name) && handicap.is_finite()
        };
        if !self.faults.is_empty() && self.faults.iter().all(is_sound) {
            return Ok(());
        }
        let range = format!("some of {}", HANDICAPS.map(|(name, _)| name).join(", "));
        Err(Error::Setting { what: "the faults", value: format!("{:?}", self.faults), range })
    }

    fn fit(&self, _: &Device, known: &KnownPoints) -> Result<Fitted> {
        let faulty = known.faulty;
        let shifts_of = |kind| {
            let rows =
                Vec::from_iter((0..faulty.kinds.len()).filter(|&row| faulty.kinds[row] == kind));
            let clean = Vec::from_iter(rows.iter().map(|&row| faulty.clean_rows[row]));
            faulty.statistics.select(Axis(0), &rows) - known.statistics.select(Axis(0), &clean)
        };
        let shifts = Vec::from_iter((0..Fault::ALL.len()).map(shifts_of));
        let all = discriminants(known.statistics, &shifts)?;
        Ok(self.faults.keys().fold(Fitted::default(), |fitted, name| {
            let kinds = (0..Fault::ALL.len()).filter(|&kind| Fault::ALL[kind].name == name);
            fitted.with(name, all.select(Axis(0), &Vec::from_iter(kinds)))
        }))
    }

    fn signals(&self, fitted: &Fitted) -> Vec<Signal> {
        let kinds = |(name, &handicap): (&String, &f32)| {
            let count = fitted.matrix(name, None).map_or(0, |kinds| kinds.nrows());
            vec![Signal::new(name, SignalKind::Fault).with_handicap(handicap); count]
        };
        self.faults.iter().flat_map(kinds).collect()
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let (parts, trace) = (inputs.statistics()?, inputs.features.trace());
        let length: usize = parts.iter().map(|part| part.shape().channels).sum();
        let mut all = Array2::zeros((0, length + 1));
        for name in self.faults.keys() {
            all.append(Axis(0), fitted.matrix(name, Some(length + 1))?.view())
                .expect("the rows are equally long");
        }
        let mut columns = 0..0;
        let products = parts.iter().map(|part| {
            columns = columns.end..columns.end + part.shape().channels;
            let directions = all.slice(s![.., columns.clone()]);
            part.mix_channels(
                trace.data([all.nrows(), 1, 1, columns.len()], directions.iter().copied()),
            )
        });
        let sum = products.reduce(|sum, product| product + sum).expect("there are statistics");
        let offsets = trace.data(Shape::vector(all.nrows()), all.column(length).iter().copied());
        Ok(Evidence::new(sum.add_bias(offsets)))
    }
}
