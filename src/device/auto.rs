//! `--device auto`: uses a GPU only after a trial, and otherwise falls back to the next device.

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::verdicts::{self, Kind};
use super::{Program, trial};
use crate::gpu::{Adapter, Gpu};
use crate::graph::{Graph, Variables};
use crate::{Error, Result};

/// The hardware GPUs that [`Device::auto`](super::Device::auto) has not yet ruled out. Clones share
/// that list.
#[derive(Clone)]
pub struct Auto {
    candidates: Arc<Mutex<Candidates>>,
    warn: Arc<dyn Fn(&str) + Send + Sync>,
}

struct Candidates {
    /// `None` once every GPU has failed.
    current: Option<Gpu>,
    /// The kinds of graph that `current` has passed, for when there is no cache folder.
    passed: HashSet<Kind>,
    untried: VecDeque<Adapter>,
}

impl Auto {
    pub(super) fn new(adapters: Vec<Adapter>, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let candidates = Candidates { current: None, passed: [].into(), untried: adapters.into() };
        let auto = Self { candidates: Arc::new(Mutex::new(candidates)), warn: Arc::new(warn) };
        auto.candidates().open_next().iter().for_each(|warning| (auto.warn)(warning));
        auto
    }

    pub(super) fn current_gpu(&self) -> Option<Gpu> {
        self.candidates().current.clone()
    }

    /// The program on the first GPU that passes its trial and compiles it, if any does.
    pub(super) fn compile(&self, graph: &Graph, variables: &Variables) -> Result<Option<Program>> {
        self.on_first_that_works(|gpu| {
            self.require_pass(gpu, graph, || trial::run(gpu, graph, variables))?;
            Program::gpu(gpu, graph, variables)
        })
    }

    pub(super) fn vet(
        &self,
        graph: &Graph,
        smaller: impl Fn() -> Result<(Graph, Variables)>,
    ) -> Result<()> {
        let try_smaller = |gpu: &Gpu| {
            smaller().and_then(|(graph, variables)| trial::run(gpu, &graph.fused(), &variables))
        };
        self.on_first_that_works(|gpu| self.require_pass(gpu, graph, || try_smaller(gpu))).map(drop)
    }

    /// Moves on from each GPU on which `attempt` panics or gives an [`Error::Gpu`].
    ///
    /// The lock is not held meanwhile, since compiling waits for rayon's threads, which may call this.
    fn on_first_that_works<T>(&self, attempt: impl Fn(&Gpu) -> Result<T>) -> Result<Option<T>> {
        while let Some(gpu) = self.current_gpu() {
            let cause = match catch_unwind(AssertUnwindSafe(|| attempt(&gpu))) {
                Ok(Err(Error::Gpu(cause))) => cause,
                Err(_) => "wgpu panicked".into(),
                Ok(outcome) => return outcome.map(Some),
            };
            let warnings = self.candidates().rule_out(&gpu, &cause);
            warnings.iter().for_each(|warning| (self.warn)(warning));
        }
        Ok(None)
    }

    /// Fails if the GPU has failed a trial on this kind of graph, or now fails `trial`.
    fn require_pass(
        &self,
        gpu: &Gpu,
        graph: &Graph,
        trial: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let kind = Kind::of(gpu, graph);
        if self.candidates().passed.contains(&kind) {
            return Ok(());
        }
        match verdicts::recall(gpu, Kind::every(gpu)).or_else(|| verdicts::recall(gpu, kind)) {
            Some(Ok(())) => {}
            Some(Err(cause)) => {
                let remedy = "remembered until it passes a check";
                return Err(Error::Gpu(format!("{cause} ({remedy})")));
            }
            None => {
                let outcome = trial();
                match &outcome {
                    Ok(()) => verdicts::remember(gpu, kind, Ok(())),
                    // Memory that another program holds now may be free next time.
                    Err(Error::Gpu(cause)) if !gpu.ran_out_of_memory() => {
                        verdicts::remember(gpu, kind, Err(one_line(cause)));
                    }
                    Err(_) => {}
                }
                outcome?;
            }
        }
        self.candidates().passed.insert(kind);
        Ok(())
    }

    fn candidates(&self) -> MutexGuard<'_, Candidates> {
        self.candidates.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Candidates {
    /// Returns the warnings to give. There are none if another thread has ruled it out already.
    fn rule_out(&mut self, gpu: &Gpu, cause: &str) -> Vec<String> {
        if self.current.as_ref() != Some(gpu) {
            return Vec::new();
        }
        let warning = self.passing_over(gpu.adapter(), cause);
        [vec![warning], self.open_next()].concat()
    }

    /// Returns a warning for each adapter that does not open.
    fn open_next(&mut self) -> Vec<String> {
        let mut warnings = Vec::new();
        (self.current, self.passed) = (None, HashSet::new());
        while let (None, Some(adapter)) = (&self.current, self.untried.front().cloned()) {
            self.untried.pop_front();
            match adapter.open() {
                Ok(gpu) => self.current = Some(gpu),
                Err(error) => warnings.push(self.passing_over(&adapter, &error.first_line())),
            }
        }
        warnings
    }

    fn passing_over(&self, adapter: &Adapter, cause: &str) -> String {
        let next = self.untried.front().map_or("the CPU executor".into(), Adapter::to_string);
        format!("not using {adapter}: {}; going on with {next}", one_line(cause))
    }
}

/// The start of a message, since a compiler's can run to pages.
fn one_line(message: &str) -> String {
    message.split_whitespace().take(40).collect::<Vec<_>>().join(" ")
}

impl fmt::Debug for Auto {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Auto").field(&self.current_gpu()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::graph::{Feed, Trace};

    fn double_on(device: &Device) -> (f32, bool) {
        let variables = Variables::new();
        let trace = Trace::new(&variables);
        let graph = trace.finish(&[2.0 * trace.input([1; 4])]).unwrap();
        let mut program = device.compile(&graph, &variables).unwrap();
        (program.run(&[Feed::Floats(&[21.0])]).unwrap()[0].sum(), program.on_gpu().is_some())
    }

    #[test]
    fn a_failed_check_outweighs_a_passed_trial_until_a_check_passes() {
        let folder = tempfile::tempdir().unwrap();
        let fresh = || {
            let auto = Auto::new(vec![crate::gpu::adapters().remove(0)], |_| {});
            auto.candidates().current.as_mut().unwrap().cache_folder = Some(folder.path().into());
            Device::Auto(auto)
        };
        assert_eq!(double_on(&fresh()), (42.0, true));
        for passed in [false, true] {
            fresh().remember_check(passed);
            assert_eq!(double_on(&fresh()), (42.0, passed));
        }
    }

    #[test]
    fn each_gpu_that_fails_is_named_and_the_next_takes_over_and_last_the_cpu() {
        let (sender, warnings) = std::sync::mpsc::channel();
        let adapter = crate::gpu::adapters().remove(0);
        let warn = move |warning: &str| sender.send(warning.to_owned()).unwrap();
        let auto = Auto::new(vec![adapter.clone(); 2], warn);
        let device = Device::Auto(auto.clone());
        // A verdict in the user's own cache must not be read or left behind.
        let forget_cache = || auto.candidates().current.as_mut().unwrap().cache_folder = None;

        forget_cache();
        assert_eq!(double_on(&device), (42.0, true));
        assert_eq!(warnings.try_iter().count(), 0);

        let first = device.current_gpu().unwrap();
        let fails_on_first = |gpu: &Gpu| match *gpu == first {
            true => Err(Error::Gpu("two\nlines".into())),
            false => Ok(()),
        };
        assert_eq!(auto.on_first_that_works(fails_on_first).unwrap(), Some(()));
        let expected = format!("not using {adapter}: two lines; going on with {adapter}");
        assert_eq!(Vec::from_iter(warnings.try_iter()), [expected]);

        forget_cache();
        device.current_gpu().unwrap().destroy();
        assert_eq!(double_on(&device), (42.0, false));
        let [warning] = &Vec::from_iter(warnings.try_iter())[..] else { panic!("not one warning") };
        assert!(warning.ends_with("going on with the CPU executor"), "{warning}");
        assert_eq!(device.to_string(), "CPU executor");
    }
}
