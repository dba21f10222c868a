//! Finds methods and scorers by name.

use std::sync::Arc;

use crate::pipeline::{Method, Scorer};

/// The methods and scorers that a model file may name. The default has the built-in ones.
#[derive(Clone, Debug)]
pub struct Registry {
    methods: Vec<Arc<dyn Method>>,
    scorers: Vec<Arc<dyn Scorer>>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { methods: crate::methods::built_in(), scorers: crate::scorers::built_in() }
    }
}

impl Registry {
    /// Adds a method. Only its type and its name matter, since a model file has its settings.
    pub fn with_method(mut self, method: impl Method + 'static) -> Self {
        self.methods.push(Arc::new(method));
        self
    }

    /// Adds a scorer. Only its type and its name matter, since a model file has its settings.
    pub fn with_scorer(mut self, scorer: impl Scorer + 'static) -> Self {
        self.scorers.push(Arc::new(scorer));
        self
    }

    /// Every method.
    pub fn methods(&self) -> &[Arc<dyn Method>] {
        &self.methods
    }

    /// The scorers that go with any method.
    pub fn scorers(&self) -> &[Arc<dyn Scorer>] {
        &self.scorers
    }

    /// The method with this name.
    pub fn method(&self, name: &str) -> Option<&Arc<dyn Method>> {
        self.methods.iter().rfind(|method| method.name() == name)
    }
}
