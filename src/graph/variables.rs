//! Named tensors that outlast a run: weights, running statistics and optimiser state.

use std::ops::Index;

use ndarray::Array4;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::Shape;

/// One entry of a [`Variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(usize);

/// What a variable is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A convolution's learned weights.
    Filter,
    /// A linear layer's learned weights, of shape (outputs, 1, 1, inputs).
    Matrix,
    /// Learned tokens, of shape (1, 1, tokens, channels).
    Tokens,
    /// A learned value for each channel.
    Vector,
    /// A measured value for each channel, such as a running mean.
    Statistic,
    /// An optimiser's own state.
    Optimizer,
}

/// Where a variable starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Init {
    /// One value throughout.
    Constant(f32),
    /// A uniform distribution from minus this bound to plus it.
    Uniform(f32),
    /// A normal distribution.
    Normal {
        /// The distribution's mean, which the variable holds until it is drawn.
        mean: f32,
        /// The distribution's standard deviation.
        deviation: f32,
    },
}

#[derive(Clone, Debug)]
struct Entry {
    name: String,
    role: Role,
    init: Init,
    values: Array4<f32>,
}

/// The host's copy of a network's variables. Index it with a [`Variable`] for the values.
#[derive(Clone, Debug, Default)]
pub struct Variables(Vec<Entry>);

impl Variables {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a variable. Random ones get their values from [`draw`](Self::draw).
    pub fn declare(
        &mut self,
        name: impl Into<String>,
        shape: impl Into<Shape>,
        role: Role,
        init: Init,
    ) -> Variable {
        let value = match init {
            Init::Constant(value) | Init::Normal { mean: value, .. } => value,
            Init::Uniform(_) => 0.0,
        };
        let values = Array4::from_elem(shape.into().dimensions(), value);
        self.0.push(Entry { name: name.into(), role, init, values });
        Variable(self.0.len() - 1)
    }

    /// Every variable, in the order of declaration.
    pub fn all(&self) -> impl Iterator<Item = Variable> + use<> {
        (0..self.0.len()).map(Variable)
    }

    /// The learned variables whose names start with `prefix`.
    pub fn parameters(&self, prefix: &str) -> Vec<Variable> {
        let learned = |&variable: &Variable| {
            !matches!(self.role(variable), Role::Statistic | Role::Optimizer)
                && self.name(variable).starts_with(prefix)
        };
        self.all().filter(learned).collect()
    }

    /// Gives these variables fresh values from their [`Init`].
    pub fn draw(&mut self, variables: &[Variable], random: &mut impl Rng) {
        for &Variable(index) in variables {
            let Entry { init, values, .. } = &mut self.0[index];
            values.map_inplace(|value| {
                *value = match *init {
                    Init::Constant(value) => value,
                    Init::Uniform(bound) => bound * random.random_range(-1.0..1.0),
                    Init::Normal { mean, deviation } => {
                        mean + deviation * random.sample::<f32, _>(StandardNormal)
                    }
                }
            });
        }
    }

    /// The name that a variable was declared with.
    pub fn name(&self, variable: Variable) -> &str {
        &self.0[variable.0].name
    }

    /// The role that a variable was declared with.
    pub fn role(&self, variable: Variable) -> Role {
        self.0[variable.0].role
    }

    /// The shape that a variable was declared with.
    pub fn shape(&self, variable: Variable) -> Shape {
        <[usize; 4]>::from(self[variable].dim()).into()
    }

    /// A variable's values, to change in place.
    pub fn values_mut(&mut self, variable: Variable) -> ndarray::ArrayViewMut4<'_, f32> {
        self.0[variable.0].values.view_mut()
    }
}

impl Index<Variable> for Variables {
    type Output = Array4<f32>;

    fn index(&self, variable: Variable) -> &Array4<f32> {
        &self.0[variable.0].values
    }
}
