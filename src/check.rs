//! Tests a device against the CPU executor in `f64`, so that a user can trust their driver.

use ndarray::Array4;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::data::{Format, Size};
use crate::graph::{Feed, Role, Variable, Variables};
use crate::models::ganomaly::{Architecture, Scorer};
use crate::{Device, Result, Settings, cpu};

const STEPS: usize = 3;
/// The limit for what a forward pass computes.
const FORWARD: f64 = 1e-4;
/// The limit for what follows from gradients. Rounding can put a value on the other side of a
/// ReLU's kink, which changes its whole term, while a faulty kernel is wrong by about one.
const BACKWARD: f64 = 2e-2;
/// The limit for the weights. A step moves them by a hundredth, so this is a tenth of a step.
const WEIGHTS: f64 = 1e-3;

/// How far one quantity on the device lies from the reference.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The network, with its frames and batch.
    pub network: String,
    /// What was compared.
    pub quantity: String,
    /// The worst tensor's `|device - reference| / |reference|`, in the Euclidean norm.
    pub error: f64,
    /// The most that rounding explains.
    pub limit: f64,
}

impl Comparison {
    /// Whether the error is within its limit. A NaN is not.
    pub fn passed(&self) -> bool {
        self.error <= self.limit
    }
}

/// The networks that `oddroad check` runs: the authors' own, and one whose every size is odd.
pub fn networks() -> [Settings; 2] {
    let on = |width, height, grey| Format { size: Size::new(width, height), grey };
    let narrow = Architecture { latent: 13, base_width: 10, max_width: 30 };
    [
        Settings { format: on(32, 32, false), batch: 16, ..Settings::DEFAULT },
        Settings { format: on(37, 19, true), batch: 5, architecture: narrow, ..Settings::DEFAULT },
    ]
}

/// Trains a network for a few steps on seeded noise and then scores with it, on the device and on
/// the reference.
///
/// Both start each step from the same variables, since training magnifies any difference.
pub fn compare(device: &Device, settings: &Settings) -> Result<Vec<Comparison>> {
    settings.check()?;
    let Settings { method, format, batch, loss_weights, learning_rate, .. } = *settings;
    let mut random = ChaCha8Rng::seed_from_u64(settings.seed);
    let (model, mut variables) = settings.declare();
    variables.draw(&variables.parameters(""), &mut random);
    let mut frames = vec![0; format.shape(batch).size()];

    let mut comparisons = Vec::<Comparison>::new();
    let mut record = |quantity: &str, limit, actual: &Array4<f32>, expected: &Array4<f64>| {
        let error = relative_error(actual, expected);
        match comparisons.iter_mut().find(|it| it.quantity == quantity) {
            Some(worst) if error > worst.error || error.is_nan() => worst.error = error,
            Some(_) => {}
            None => {
                let network = format!("{method} {format}, batch {batch}");
                comparisons.push(Comparison { network, quantity: quantity.into(), error, limit });
            }
        }
    };

    let step = model.training_step(&mut variables, batch, loss_weights, learning_rate)?;
    let mut program = device.compile(&step, &variables)?;
    for _ in 0..STEPS {
        random.fill_bytes(&mut frames);
        let mut reference = cpu::Program::new(&step, &variables)?;
        let feeds = [Feed::Bytes(&frames)];
        for (actual, expected) in program.run(&feeds)?.iter().zip(&reference.run(&feeds)?) {
            record("losses", FORWARD, actual, expected);
        }
        for variable in variables.all() {
            let (actual, expected) = (program.read(variable)?, reference.read(variable)?);
            if let Some((quantity, limit)) = quantity_in(&variables, variable) {
                record(quantity, limit, &actual, &expected);
            }
            variables.values_mut(variable).assign(&expected.mapv(|value| value as f32));
            program.write(variable, variables[variable].view())?;
        }
    }

    let scoring = model.scoring(&variables, batch, &Scorer::ALL)?;
    let feeds = [Feed::Bytes(&frames)];
    let actual = device.compile(&scoring, &variables)?.run(&feeds)?;
    let expected = cpu::Program::new(&scoring, &variables)?.run(&feeds)?;
    for (index, scorer) in Scorer::ALL.iter().enumerate() {
        record(&format!("{scorer} scores"), FORWARD, &actual[index], &expected[index]);
    }
    Ok(comparisons)
}

/// What a variable shows after a step, and its limit. A vector that starts at zero is left to its
/// gradient: Adam's first step on it is only that gradient's sign, which rounding can flip.
fn quantity_in(variables: &Variables, variable: Variable) -> Option<(&'static str, f64)> {
    match variables.role(variable) {
        Role::Statistic => Some(("running statistics", FORWARD)),
        Role::Optimizer => Some(("gradients' moments", BACKWARD)),
        Role::Filter => Some(("updated weights", WEIGHTS)),
        Role::Vector => None,
    }
}

fn relative_error(actual: &Array4<f32>, expected: &Array4<f64>) -> f64 {
    let difference = (actual.mapv(f64::from) - expected).pow2().sum();
    if difference == 0.0 { 0.0 } else { (difference / expected.pow2().sum()).sqrt() }
}
