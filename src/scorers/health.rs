//! The camera's health as a scorer: a direction for each fault, learned from simulated ones.

use ndarray::{Array2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::data::Fault;
use crate::error::within;
use crate::graph::Shape;
use crate::pipeline::{Evidence, Fitted, Inputs, KnownPoints, Needs, Scorer, Signal, SignalKind};
use crate::stats::discriminants;
use crate::{Device, Error, Result};

/// Each fault's name, [handicap](Signal::handicap) and [least rise](Signal::least_rise).
///
/// A fault that stands far out of the known frames is found with a handicap too, and so leaves more of
/// the false alarms to those that are hard to see. The least rises are about what it takes to stand out
/// among the many cameras of BDD100K.
const TABLE: [(&str, f32, f32); 9] = [
    ("moved", -0.5, 0.25),
    ("soiled", 0.25, 0.45),
    ("colour", 0.5, 0.35),
    ("noisy", 1.0, 0.15),
    ("blurred", 1.5, 0.25),
    ("blocked", 1.5, 0.35),
    ("dark", 1.5, 0.15),
    ("overexposed", 1.5, 0.25),
    ("hazy", 1.5, 0.3),
];

/// How far a frame's statistics have moved towards each of the simulated camera [`Fault`]s.
///
/// For each name it learns a matrix, with a row for each kind of that fault: a direction, and then an
/// offset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// The faults that are looked for.
    pub faults: Vec<FaultSettings>,
}

/// How readily one fault flags a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultSettings {
    /// The [name](Fault::name) of one or more kinds of simulated fault.
    pub name: String,
    /// See [`Signal::handicap`].
    pub handicap: f32,
    /// See [`Signal::least_rise`]. A typical simulated fault rises by one.
    pub least_rise: f32,
}

impl Default for Health {
    fn default() -> Self {
        let settings = |(name, handicap, least_rise): (&str, _, _)| FaultSettings {
            name: name.into(),
            handicap,
            least_rise,
        };
        Self { faults: TABLE.map(settings).into() }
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
        within("the number of faults", self.faults.len(), 1..=TABLE.len())?;
        self.faults.iter().try_for_each(|FaultSettings { name, handicap, least_rise }| {
            within("a fault's handicap", *handicap, -10.0..=10.0)?;
            within("a fault's least rise", *least_rise, 0.0..=10.0)?;
            if Fault::ALL.iter().any(|fault| fault.name == name) {
                return Ok(());
            }
            let range = format!("one of {}", TABLE.map(|row| row.0).join(", "));
            Err(Error::Setting { what: "a fault's name", value: format!("{name:?}"), range })
        })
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
        Ok(self.faults.iter().fold(Fitted::default(), |fitted, FaultSettings { name, .. }| {
            let kinds = (0..Fault::ALL.len()).filter(|&kind| Fault::ALL[kind].name == name);
            fitted.with(name, all.select(Axis(0), &Vec::from_iter(kinds)))
        }))
    }

    fn signals(&self, fitted: &Fitted) -> Vec<Signal> {
        let kinds = |&FaultSettings { ref name, handicap, least_rise }| {
            let count = fitted.matrix(name, None).map_or(0, |kinds| kinds.nrows());
            vec![
                Signal::new(name, SignalKind::Fault)
                    .with_handicap(handicap)
                    .with_least_rise(least_rise);
                count
            ]
        };
        self.faults.iter().flat_map(kinds).collect()
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let (parts, trace) = (inputs.statistics()?, inputs.features.trace());
        let length: usize = parts.iter().map(|part| part.shape().channels).sum();
        let mut all = Array2::zeros((0, length + 1));
        for FaultSettings { name, .. } in &self.faults {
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
