//! The world of an authority case, and of a case on the records of runs.

use std::{any::Any, fmt, sync::Arc};

use chaski_runs::{ManualClock, store::Store};

use crate::ToolCalls;

/// One empty store of runs on a manual clock. A column that offers this takes part in the
/// authority suite, and in the effects rows that try the store itself.
///
/// ```
/// use chaski_conformance::{Run, RunsWorld, Target, suites};
/// use chaski_runs::{ManualClock, MemoryStore};
///
/// let target = Target::new("mine", "My store.").offers(async || {
///     let clock = ManualClock::new();
///     Ok(RunsWorld::new(clock.clone(), MemoryStore::with_clock(clock)))
/// });
/// let matrix = Run::new(suites(), vec![target]).only_case("grant.*").execute()?;
/// assert!(matrix.gate_holds(), "{}", matrix.summary());
/// # Ok::<(), chaski_conformance::RunError>(())
/// ```
pub struct RunsWorld {
    pub(crate) clock: ManualClock,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) tool_calls: Option<Arc<dyn ToolCalls>>,
    kept: Vec<Box<dyn Any>>,
}

impl RunsWorld {
    /// `store` reads its time from `clock`, which is a [`ManualClock::new`].
    pub fn new(clock: ManualClock, store: impl Store) -> Self {
        Self { clock, store: Arc::new(store), tool_calls: None, kept: Vec::new() }
    }

    /// Routes the calls that a model would make through `calls`. A case that makes none is then
    /// `not_applicable`, since it says nothing about them.
    #[must_use]
    pub fn tool_calls(mut self, calls: impl ToolCalls) -> Self {
        self.tool_calls = Some(Arc::new(calls));
        self
    }

    /// Keeps `resource`, such as a temporary folder, until the cell ends.
    #[must_use]
    pub fn keep(mut self, resource: impl Any) -> Self {
        self.kept.push(Box::new(resource));
        self
    }
}

impl fmt::Debug for RunsWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunsWorld").finish_non_exhaustive()
    }
}
