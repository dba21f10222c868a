//! Tests a device against the CPU executor in `f64`, so that a user can trust their driver.

use ndarray::{Array1, Array2, Array4};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::data::Size;
use crate::detector::{Network, NetworkSettings, Stages};
use crate::graph::{Feed, Role, Variable, Variables};
use crate::methods::{self, ConvAe, Ganomaly, SigLip};
use crate::models::ganomaly::Architecture;
use crate::models::{convae, siglip};
use crate::scorers::Knn;
use crate::train::{FeatureBank, Reporter};
use crate::{Device, Result, cpu};

const CLASSES: usize = 3;
const PRETRAINED_BATCH: usize = 3;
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

/// The networks that `oddroad check` runs: each built-in method's, a ConvAE with pooling, and a grey
/// GANomaly whose every size is odd. SigLIP keeps two of its blocks.
pub fn networks() -> Vec<NetworkSettings> {
    let small = |network: NetworkSettings, [width, height]: [u32; 2], batch| {
        let mut network = network.with_size(Size::new(width, height)).with_components(3);
        network.put_scorer(std::sync::Arc::new(Knn { neighbours: 3 }));
        network.with_schedule(|schedule| schedule.batch = batch)
    };
    let architecture =
        Architecture { latent: 13, base_width: 10, max_width: 30, ..Architecture::AUTHORS };
    let mut odd = small(Ganomaly { architecture, ..Ganomaly::default() }.into(), [37, 19], 5);
    odd.format.grey = true;
    let pooling = small(ConvAe { network: convae::Network::Hasan }.into(), [24, 17], 5);
    let towers = siglip::Architecture { depth: 2, grid: 3, ..siglip::Architecture::BASE };
    let built_in = methods::built_in().into_iter().map(|method| match method.name() {
        "siglip" => SigLip { towers }.into(),
        _ => NetworkSettings::from_shared(method),
    });
    built_in.map(|network| small(network, [64, 36], 8)).chain([pooling, odd]).collect()
}

/// Trains a network for a few steps on seeded noise and then scores with it, on the device and on
/// the reference. A pretrained one only scores, with random weights.
///
/// Both start each step from the same variables, since training magnifies any difference.
pub fn compare(device: &Device, settings: &NetworkSettings) -> Result<Vec<Comparison>> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut network = Network::initialized(settings, vec![String::new(); CLASSES], &mut random)?;
    let batch = settings.schedule.map_or(PRETRAINED_BATCH, |schedule| schedule.batch);
    let mut check = Check { device, settings, batch, random, comparisons: Vec::new() };
    if settings.trains() {
        check.train(&mut network)?;
    }
    check.score(network)?;
    Ok(check.comparisons)
}

struct Check<'a> {
    device: &'a Device,
    settings: &'a NetworkSettings,
    batch: usize,
    random: ChaCha8Rng,
    comparisons: Vec<Comparison>,
}

impl Check<'_> {
    fn train(&mut self, network: &mut Network) -> Result<()> {
        let batch = self.batch;
        let (step, mut variables) = network.training_step(batch)?;
        let labels = Array2::from_shape_fn((batch, CLASSES), |(frame, class)| {
            f32::from(frame % CLASSES == class)
        });
        let inputs = if self.settings.method.learns_classes() { 2 } else { 1 };
        let mut program = self.device.compile(&step.graph, &variables)?;
        for _ in 0..STEPS {
            let frames = self.noise();
            let feeds =
                &[Feed::Bytes(&frames), Feed::Floats(labels.as_slice().expect("it is new"))]
                    [..inputs];
            let mut reference = cpu::Program::new(&step.graph, &variables)?;
            for (actual, expected) in program.run(feeds)?.iter().zip(&reference.run(feeds)?) {
                self.record("losses", FORWARD, actual, expected);
            }
            for variable in variables.all() {
                let (actual, expected) = (program.read(variable)?, reference.read(variable)?);
                if let Some((quantity, limit)) = quantity_in(&variables, variable) {
                    self.record(quantity, limit, &actual, &expected);
                }
                variables.values_mut(variable).assign(&expected.mapv(|value| value as f32));
                program.write(variable, variables[variable].view())?;
            }
        }
        program.store(&mut network.variables)
    }

    /// PCA and the scorers are fitted on the CPU, so that both sides score with the same ones.
    fn score(&mut self, mut network: Network) -> Result<()> {
        let format = self.settings.format;
        network.stages = Stages::unfitted(&network.scorers_to_keep()?);
        let length = network.shapes().0.size();
        for text in self.settings.kept_scorers().flat_map(|scorer| scorer.texts()) {
            let embedding =
                Array1::from_shape_simple_fn(length, || self.random.random_range(-1.0..1.0));
            network.texts.insert(text, embedding);
        }
        if self.settings.fits_scorers() {
            let frames = [self.noise(), self.noise()].concat();
            let frames: Vec<_> = frames
                .chunks(format.shape(1).size())
                .map(|it| format.picture(it.to_vec()))
                .collect();
            let (networks, reporter) =
                (std::slice::from_mut(&mut network), &mut Reporter::default());
            let bank = FeatureBank::extract(
                &Device::Cpu,
                networks,
                &frames,
                None,
                &mut self.random,
                reporter,
            )?;
            bank.fit(&Device::Cpu, networks, &frames)?;
        }
        let (scorers, frames) = (network.stages.names(), self.noise());
        let (graph, variables) =
            (network.scoring_graph(&network.stages, &scorers, self.batch)?, &network.variables);
        let actual = self.device.compile(&graph, variables)?.run(&[Feed::Bytes(&frames)])?;
        let expected = cpu::Program::new(&graph, variables)?.run(&[Feed::Bytes(&frames)])?;
        for (index, scorer) in scorers.iter().enumerate() {
            self.record(&format!("{scorer} scores"), FORWARD, &actual[index], &expected[index]);
        }
        Ok(())
    }

    /// A batch of frames, each with its own brightness.
    fn noise(&mut self) -> Vec<u8> {
        let shape = self.settings.format.shape(self.batch);
        let mut frames = vec![0; shape.size()];
        for frame in frames.chunks_mut(shape.frame_size()) {
            let darkest = self.random.random_range(0..128);
            frame.fill_with(|| darkest + self.random.random_range(0..128));
        }
        frames
    }

    /// Keeps the worst error of each quantity.
    fn record(&mut self, quantity: &str, limit: f64, actual: &Array4<f32>, expected: &Array4<f64>) {
        let error = relative_error(actual, expected);
        match self.comparisons.iter_mut().find(|it| it.quantity == quantity) {
            Some(worst) if error > worst.error || error.is_nan() => worst.error = error,
            Some(_) => {}
            None => self.comparisons.push(Comparison { quantity: quantity.into(), error, limit }),
        }
    }
}

/// What a variable shows after a step, and its limit. A vector that starts at zero is left to its
/// gradient: Adam's first step on it is only that gradient's sign, which rounding can flip.
fn quantity_in(variables: &Variables, variable: Variable) -> Option<(&'static str, f64)> {
    match variables.role(variable) {
        Role::Statistic => Some(("running statistics", FORWARD)),
        Role::Optimizer => Some(("gradients' moments", BACKWARD)),
        Role::Filter | Role::Matrix | Role::Tokens => Some(("updated weights", WEIGHTS)),
        Role::Vector => None,
    }
}

fn relative_error(actual: &Array4<f32>, expected: &Array4<f64>) -> f64 {
    let difference = (actual.mapv(f64::from) - expected).pow2().sum();
    if difference == 0.0 { 0.0 } else { (difference / expected.pow2().sum()).sqrt() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_or_missing_value_fails_a_quantity_for_good() {
        let expected = Array4::from_elem([1, 1, 1, 100], 2.0);
        for (value, passes) in [(2.0001, true), (2.01, false), (f32::NAN, false)] {
            let (settings, random) = (&networks()[0], ChaCha8Rng::seed_from_u64(0));
            let mut check =
                Check { device: &Device::Cpu, settings, batch: 1, random, comparisons: vec![] };
            for first in [2.0, value, 2.0] {
                let mut actual = expected.mapv(|value| value as f32);
                actual[[0; 4]] = first;
                check.record("losses", FORWARD, &actual, &expected);
            }
            assert_eq!(check.comparisons[0].passed(), passes);
        }
    }
}
